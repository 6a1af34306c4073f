/* JSON: one row to a line, or in a series one whole report to a line. */
#include <inttypes.h>

#include "base/escape.h"
#include "report/annotation.h"
#include "report/formats.h"
#include "report/layout_json.h"
#include "report/members.h"
#include "report/sharing/advice.h"
#include "report/stalls.h"
#include "report/summary/changes.h"
#include "report/tree.h"

static void put_name(struct pcs_buffer *out, const char *name)
{
    pcs_buffer_string(out, ", \"");
    pcs_buffer_string(out, name);
    pcs_buffer_string(out, "\": ");
}

static void put_text(struct pcs_buffer *out, const char *name, const char *text)
{
    put_name(out, name);
    pcs_escape_json(out, text);
}

static void put_count(struct pcs_buffer *out, const char *name, uint64_t count)
{
    put_name(out, name);
    pcs_buffer_decimal(out, count);
}

static void put_known(struct pcs_buffer *out, const char *name, uint32_t number, bool known)
{
    if (known)
        put_count(out, name, number);
    else
        put_text(out, name, NULL);
}

static void put_key(struct pcs_buffer *out, struct pcs_view *view, enum pcs_key key,
                    const struct pcs_value *value, enum pcs_spelling spelling)
{
    pcs_buffer_printf(out, ", \"%s%s\": ", pcs_key_name(key),
                      spelling == PCS_SPELL_QUALIFIER ? "_in" : "");
    if (!value->known || pcs_key_type(key) == PCS_VALUE_TEXT) {
        pcs_escape_json(out, value->code ? pcs_spell(value->code, spelling) : value->text);
    } else if (pcs_key_type(key) == PCS_VALUE_NUMBER) {
        pcs_buffer_decimal(out, value->number);
    } else {
        pcs_buffer_byte(out, '[');
        pcs_view_trace(view, value->number);
        for (size_t i = 0; i < view->path.count; i++) {
            pcs_buffer_string(out, i ? ", " : "");
            pcs_escape_json(out,
                            pcs_spell(view->result->sites[view->path.items[i]].code, spelling));
        }
        pcs_buffer_byte(out, ']');
    }
}

static void put_accesses(struct pcs_buffer *out, const struct pcs_cacheline_access *accesses,
                         size_t count)
{
    put_name(out, "accesses");
    pcs_buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        const struct pcs_cacheline_access *access = &accesses[i];
        pcs_buffer_string(out, i ? ", {\"offset\": " : "{\"offset\": ");
        pcs_buffer_decimal(out, access->offset);
        put_known(out, "size", access->size, access->size != 0);
        put_known(out, "pid", access->pid, access->pid != PCS_UNKNOWN);
        put_known(out, "tid", access->tid, access->tid != PCS_UNKNOWN);
        put_count(out, "reads", access->reads);
        put_count(out, "writes", access->writes);
        put_text(out, "field", access->field);
        put_text(out, "symbol", access->symbol);
        put_text(out, "srcline", access->srcline);
        put_text(out, "variable", access->variable);
        put_count(out, "watched", access->watched);
        put_text(out, "function", access->function);
        put_text(out, "function_srcline", access->function_srcline);
        pcs_buffer_byte(out, '}');
    }
    pcs_buffer_byte(out, ']');
}

/* Flat, with depths: JSON readers refuse nesting that is as deep as real stacks. */
static void print_tree(struct pcs_printer *printer, struct pcs_tree *tree,
                       const struct pcs_view *view, const struct pcs_row *row)
{
    struct pcs_buffer *out = &printer->out;
    put_name(out, "tree");
    pcs_buffer_byte(out, '[');
    pcs_tree_begin(tree, row);
    struct pcs_tree_node node;
    for (size_t i = 0; pcs_tree_next(tree, &node); i++) {
        pcs_buffer_printf(out, "%s{\"depth\": %" PRIu32, i ? ", " : "", node.depth);
        put_text(out, "symbol", node.site ? node.site->code->name : NULL);
        if (node.site && node.site->code->qualifier)
            put_text(out, "symbol_in", node.site->code->qualifier);
        if (node.site && (node.site->flags & PCS_SITE_INLINED))
            pcs_buffer_string(out, ", \"inlined\": true");
        put_count(out, "weight", node.weight);
        pcs_buffer_printf(out, ", \"percent\": %.6g}",
                          pcs_percent(node.weight, view->table->total.weight));
        pcs_printer_release(printer);
    }
    pcs_buffer_byte(out, ']');
}

/* All but the closing brace. */
static void put_row(struct pcs_buffer *out, struct pcs_view *view, const struct pcs_row *row)
{
    const struct pcs_keys *keys = &view->result->keys;
    struct pcs_members members;
    pcs_members_of_row(&members, view, row);
    pcs_buffer_printf(out, "{\"%s\": %s", members.items[0].name, members.items[0].literal);
    for (size_t i = 1; i < members.count; i++) {
        const struct pcs_member *member = &members.items[i];
        if (member->literal[0]) {
            put_name(out, member->name);
            pcs_buffer_string(out, member->literal);
        } else {
            put_text(out, member->name, member->text);
        }
        for (size_t key = 0; i + 1 == PCS_MEMBERS_BEFORE_KEYS && key < keys->count; key++)
            put_key(out, view, keys->items[key], &row->values[key], PCS_SPELL_NAME);
    }
    for (size_t key = 0; key < keys->count; key++)
        if (pcs_value_is_qualified(view->result, keys->items[key], &row->values[key]))
            put_key(out, view, keys->items[key], &row->values[key], PCS_SPELL_QUALIFIER);
    if (pcs_keys_find(keys, PCS_KEY_DCACHELINE) >= 0)
        put_accesses(out, row->cacheline ? row->cacheline->accesses : NULL,
                     row->cacheline ? row->cacheline->access_count : 0);
    if (pcs_keys_find(keys, PCS_KEY_TYPE) >= 0 && !view->baseline)
        pcs_append_layout_json(out, row->layout, view->table->total.weight);
    if (view->baseline)
        pcs_buffer_printf(out, ", \"moved\": %.6g", pcs_view_change(view, row)->moved);
}

static void begin_item(struct pcs_printer *printer, const struct pcs_report *report, size_t index,
                       size_t indent)
{
    if (index)
        pcs_buffer_byte(&printer->out, ',');
    if (report->interval) {
        pcs_printer_release(printer);
    } else {
        pcs_printer_end_line(printer);
        pcs_printer_spaces(printer, indent);
    }
}

static void put_finding(struct pcs_buffer *out, const struct pcs_table *table,
                        const struct pcs_weighed_finding *weighed)
{
    const struct pcs_finding *finding = weighed->finding;
    pcs_buffer_printf(out, "{\"sharing\": \"%s\"", pcs_sharing_word(finding->sharing));
    put_count(out, "weight", weighed->weight);
    pcs_buffer_printf(out, ", \"percent\": %.6g",
                      pcs_percent(weighed->weight, table->total.weight));
    put_count(out, "lines", finding->line_count);
    put_text(out, "type", finding->type);
    put_text(out, "alloc", finding->alloc);
    put_text(out, "name", pcs_finding_name(finding));
    put_count(out, "line_size", finding->example->size);
    put_count(out, "threads", finding->threads);
    put_count(out, "indirect_weight", weighed->indirect);
    pcs_buffer_printf(out, ", \"false_percent\": %.0f", 100 * finding->example->false_share);
    put_accesses(out, finding->accesses, finding->access_count);
    struct pcs_buffer advice = {0};
    pcs_advise_on_finding(&advice, finding);
    put_text(out, "advice", pcs_buffer_text(&advice));
    pcs_buffer_byte(out, '}');
    pcs_buffer_free(&advice);
}

static void print_findings(struct pcs_printer *printer, const struct pcs_view *view)
{
    struct pcs_buffer *out = &printer->out, text = {0};
    pcs_buffer_string(out, ", \"findings\": [");
    for (size_t i = 0; i < view->table->finding_count; i++) {
        begin_item(printer, view->report, i, 4);
        put_finding(out, view->table, &view->table->findings[i]);
    }
    const struct pcs_findings *findings = &view->result->findings;
    pcs_buffer_string(out, "], \"near_misses\": [");
    for (size_t i = 0; i < findings->near_miss_count; i++, text.size = 0) {
        pcs_explain_near_miss(&text, &findings->near_misses[i]);
        pcs_buffer_string(out, i ? ", " : "");
        pcs_escape_json(out, pcs_buffer_text(&text));
    }
    pcs_buffer_byte(out, ']');
    if (pcs_is_blind(&findings->blindness))
        pcs_explain_blindness(&text, &findings->blindness);
    put_text(out, "blind", text.size ? pcs_buffer_text(&text) : NULL);
    pcs_buffer_free(&text);
}

static void put_comparison(struct pcs_buffer *out, struct pcs_view *view)
{
    const struct pcs_baseline *baseline = view->baseline;
    put_count(out, "runs", (uint64_t)baseline->test.runs[PCS_DIFF_NOW]);
    put_count(out, "base_runs", (uint64_t)baseline->test.runs[PCS_DIFF_BASE]);
    pcs_buffer_printf(out, ", \"most_rise\": %.6g", baseline->most_rise);
    pcs_buffer_printf(out, ", \"delta\": %.6g, \"significant\": %s, \"changes\": [",
                      baseline->total.delta, baseline->total.significant ? "true" : "false");
    for (size_t i = 0; i < baseline->shift_count; i++) {
        const struct pcs_shift *shift = &baseline->shifts[i];
        struct pcs_buffer subject = {0};
        pcs_append_subject(&subject, view, shift);
        pcs_buffer_printf(out, "%s{\"delta\": %.6g", i ? ", " : "",
                          pcs_change_points(&shift->change));
        put_text(out, "what", pcs_buffer_text(&subject));
        put_text(out, "caller", shift->caller ? shift->caller->label : NULL);
        pcs_buffer_byte(out, '}');
        pcs_buffer_free(&subject);
    }
    pcs_buffer_byte(out, ']');
}

static void print_table(struct pcs_printer *printer, struct pcs_view *view)
{
    struct pcs_buffer *out = &printer->out;
    const struct pcs_table *table = view->table;
    pcs_buffer_string(out, "{\"name\": ");
    pcs_escape_json(out, table->name);
    put_text(out, "unit", table->unit);
    put_count(out, "samples", table->total.samples);
    put_count(out, "period", table->total.period);
    put_count(out, "weight", table->total.weight);
    if (view->baseline) {
        put_count(out, "base_samples", view->baseline->table.total.samples);
        put_count(out, "base_weight", view->baseline->table.total.weight);
        put_comparison(out, view);
    }

    if (pcs_keys_find(&view->result->keys, PCS_KEY_DCACHELINE) >= 0)
        print_findings(printer, view);

    struct pcs_tree *tree = pcs_tree_new(view);
    pcs_buffer_string(out, ", \"rows\": [");
    for (size_t i = 0; i < view->rows.count && !pcs_printer_stopped(printer); i++) {
        begin_item(printer, view->report, i, 4);
        put_row(out, view, view->rows.items[i]);
        if (tree)
            print_tree(printer, tree, view, view->rows.items[i]);
        pcs_buffer_byte(out, '}');
    }
    pcs_buffer_byte(out, ']');
    pcs_json_stalls(printer, view);
    if (view->report->annotates)
        pcs_json_annotations(printer, view);
    pcs_buffer_byte(out, '}');
    pcs_tree_free(tree);
}

void pcs_print_json(struct pcs_printer *printer, const struct pcs_report *report)
{
    struct pcs_buffer *out = &printer->out;
    const struct pcs_result *result = report->result;
    pcs_buffer_printf(out, "{\"complete\": %s", result->complete ? "true" : "false");
    put_count(out, "lost", result->lost);
    if (result->unsampled)
        put_count(out, "unsampled", result->unsampled);
    if (result->doubtful)
        put_count(out, "doubtful", result->doubtful);
    if (report->interval) {
        put_count(out, "from", report->interval->from);
        put_count(out, "to", report->interval->to);
    }
    pcs_buffer_string(out, ", \"events\": [");
    for (size_t table = 0; table < result->table_count; table++) {
        struct pcs_view view = pcs_view_of(report, table);
        begin_item(printer, report, table, 2);
        print_table(printer, &view);
        pcs_view_free(&view);
    }
    pcs_buffer_string(out, "]}");
    pcs_printer_end_line(printer);
}

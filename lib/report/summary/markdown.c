/* Markdown, for a pull request or a job's summary: what changed, or else the heaviest rows. */
#include <inttypes.h>

#include "format/words.h"
#include "report/formats.h"
#include "report/summary/changes.h"

static void add_columns(struct pcs_page *page, const struct pcs_view *view)
{
    const struct pcs_result *result = view->result;
    pcs_page_column(page, "delta", PCS_CELL_NUMBER);
    pcs_page_column(page, "children", PCS_CELL_NUMBER);
    pcs_page_column(page, result->has_children ? "self" : "percent", PCS_CELL_NUMBER);
    pcs_page_column(page, "of run", PCS_CELL_NUMBER);
    pcs_page_column(page, "samples", PCS_CELL_NUMBER);
    pcs_page_column(page, pcs_table_is_timed(view->table) ? "time" : "weight", PCS_CELL_NUMBER);
    for (size_t i = 0; i < result->keys.count; i++)
        pcs_page_column(page, pcs_key_name(result->keys.items[i]), PCS_CELL_NAME);
    pcs_page_column(page, "sharing", PCS_CELL_PROSE);
}

static void add_percent(struct pcs_page *page, bool is_wanted, uint64_t part, uint64_t whole)
{
    if (is_wanted)
        pcs_page_cell(page, PCS_STYLE_PLAIN, "%.2f%%", pcs_percent(part, whole));
    else
        pcs_page_cell(page, PCS_STYLE_PLAIN, "%s", "");
}

static void add_row(struct pcs_page *page, struct pcs_view *view, const struct pcs_row *row)
{
    const struct pcs_result *result = view->result;
    struct pcs_buffer text = {0};
    if (view->baseline)
        pcs_buffer_printf(&text, "%+.2f", pcs_view_change(view, row)->delta);
    pcs_page_cell(page, PCS_STYLE_PLAIN, "%s", pcs_buffer_text(&text));
    add_percent(page, result->has_children, row->children.weight, view->table->total.weight);
    add_percent(page, true, row->self.weight, view->table->total.weight);
    add_percent(page, pcs_result_has_runs(result), row->children.weight, row->run_weight);
    pcs_page_cell(page, PCS_STYLE_PLAIN, "%" PRIu64, row->self.samples);
    text.size = 0;
    pcs_append_weight(&text, view->table, row->self.weight);
    pcs_page_cell(page, PCS_STYLE_PLAIN, "%s", pcs_buffer_text(&text));
    for (size_t i = 0; i < result->keys.count; i++) {
        text.size = 0;
        pcs_append_value(&text, view, row, i);
        pcs_page_cell(page, PCS_STYLE_PLAIN, "%s", pcs_buffer_text(&text));
    }
    pcs_page_cell(page, PCS_STYLE_PLAIN, "%s",
                  row->cacheline ? pcs_sharing_word(row->cacheline->sharing) : "");
    pcs_buffer_free(&text);
}

static void list_rows(struct pcs_page *page, struct pcs_view *view)
{
    if (!view->report->top && !view->baseline)
        view->rows.count = PCS_MIN(view->rows.count, PCS_SUMMARY_ROWS);
    struct pcs_buffer totals = {0};
    pcs_append_totals(&totals, view->table);
    pcs_page_paragraph(page, "Event %s: %s; %zu of %zu rows shown.", view->table->name,
                       pcs_buffer_text(&totals), view->rows.count, view->table->row_count);
    pcs_buffer_free(&totals);
    add_columns(page, view);
    for (size_t i = 0; i < view->rows.count; i++)
        add_row(page, view, view->rows.items[i]);
    pcs_page_end_table(page);
}

void pcs_print_markdown(struct pcs_printer *printer, const struct pcs_report *report)
{
    const struct pcs_result *result = report->result;
    struct pcs_page page = {.printer = printer, .is_markdown = true};
    pcs_page_verdict(&page, report);
    if (!result->complete)
        pcs_page_paragraph(&page, "Incomplete: some input was truncated, damaged or unreadable.");
    if (result->lost)
        pcs_page_paragraph(&page, "Samples lost while recording: %" PRIu64 ".", result->lost);
    if (result->unsampled)
        pcs_page_paragraph(&page, "Another %.2f s of CPU time is in no sample; %s.",
                           (double)result->unsampled / 1e9,
                           pcs_explain_unsampled(result->unsampled_cause));
    if (result->doubtful)
        pcs_page_paragraph(&page, "%.2f s of CPU time " PCS_DOUBTFUL_WHY ".",
                           (double)result->doubtful / 1e9);
    if (result->table_count == 0)
        pcs_page_paragraph(&page, "No samples.");
    if (report->diff)
        pcs_page_changes(&page, report);
    else
        pcs_page_findings(&page, report);
    for (size_t i = 0; i < result->table_count && (!report->diff || report->all_rows); i++) {
        struct pcs_view view = pcs_view_of(report, i);
        list_rows(&page, &view);
        pcs_view_free(&view);
    }
    pcs_page_free(&page);
}

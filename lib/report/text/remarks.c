/* The sentences that say how far the numbers of a text report can be trusted. */
#include <inttypes.h>

#include "format/words.h"
#include "report/text/parts.h"

enum {
    INDENT = 2
};

void pcs_text_warnings(struct pcs_printer *printer, const struct pcs_result *result)
{
    if (!result->complete)
        pcs_printer_paragraph(
            printer, 0, PCS_STYLE_BAD,
            "Incomplete: some input was truncated, damaged or unreadable. This is "
            "what survived.");
    if (result->lost)
        pcs_printer_paragraph(printer, 0, PCS_STYLE_NOTABLE,
                              "%" PRIu64 " sample%s lost while recording, and not counted here.",
                              result->lost, result->lost == 1 ? " was" : "s were");
    if (result->unsampled)
        pcs_printer_paragraph(
            printer, 0, PCS_STYLE_NOTABLE, "Another %.2f s of CPU time is in no sample; %s.",
            (double)result->unsampled / 1e9, pcs_explain_unsampled(result->unsampled_cause));
    if (result->doubtful)
        pcs_printer_paragraph(printer, 0, PCS_STYLE_NOTABLE,
                              "%.2f s of CPU time " PCS_DOUBTFUL_WHY ".",
                              (double)result->doubtful / 1e9);
    if (result->throttled)
        pcs_printer_paragraph(printer, 0, PCS_STYLE_NOTABLE,
                              "The kernel throttled sampling %" PRIu64
                              " time%s, so busy moments count for too little.",
                              result->throttled, pcs_plural(result->throttled));
}

static void remark_on_count(struct pcs_printer *printer, const struct pcs_table *table,
                            uint64_t count, const char *what, const char *more)
{
    pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                          "%" PRIu64 " sample%s (%.2f%%) had %s%s.", count, pcs_plural(count),
                          pcs_percent(count, table->total.samples), what, more);
}

static const char *const no_address[PCS_NO_ADDRESS_COUNT] = {
    [PCS_NO_ADDRESS_NOT_TRIED] = "recorded without one",
    [PCS_NO_ADDRESS_NO_ACCESS] = "touched no memory",
    [PCS_NO_ADDRESS_BRANCH_TARGET] = "at a branch target",
    [PCS_NO_ADDRESS_OVERWRITTEN] = "overwrote the address register",
    [PCS_NO_ADDRESS_THREAD_LOCAL] = "thread-local",
    [PCS_NO_ADDRESS_VECTOR] = "gathered or masked",
    [PCS_NO_ADDRESS_KERNEL] = "in the kernel",
    [PCS_NO_ADDRESS_NO_REGISTERS] = "without registers",
    [PCS_NO_ADDRESS_NO_CODE] = "in unreadable code",
    [PCS_NO_ADDRESS_UNSUPPORTED] = "at an unsupported instruction",
};

static const char *const no_type[PCS_NO_TYPE_COUNT] = {
    [PCS_NO_TYPE_NOT_TRIED] = "not looked up (that needs pcap-sym, and the binary)",
    [PCS_NO_TYPE_NO_DEBUG_INFO] = "in code without debug information (build it with -g)",
    [PCS_NO_TYPE_UNTRACED] = "through a pointer that no variable or member gives a type",
    [PCS_NO_TYPE_CAST] = "through a cast",
    [PCS_NO_TYPE_AMBIGUOUS] = "at an instruction that serves several fields",
    [PCS_NO_TYPE_STACK] = "in a scalar or a saved register on the stack",
    [PCS_NO_TYPE_UNSUPPORTED] = "at a thread-local, masked or string access",
};

struct reason {
    uint64_t count;
    const char *phrase;
};

/* Says how many samples lack something, and why, with the commonest reason first. */
static void remark_on_reasons(struct pcs_printer *printer, const struct pcs_table *table,
                              const char *what, struct reason *reasons, size_t count)
{
    struct pcs_buffer text = {0};
    uint64_t total = 0;
    for (const char *separator = ": ";; separator = ", ") {
        struct reason *most = reasons;
        for (struct reason *reason = reasons; reason < reasons + count; reason++)
            most = reason->count > most->count ? reason : most;
        if (most->count == 0)
            break;
        pcs_buffer_printf(&text, "%s%" PRIu64 " %s", separator, most->count, most->phrase);
        total += most->count;
        most->count = 0;
    }
    remark_on_count(printer, table, total, what, pcs_buffer_text(&text));
    pcs_buffer_free(&text);
}

static const char *no_address_phrase(const struct pcs_view *view, size_t reason)
{
    return reason == PCS_NO_ADDRESS_UNSUPPORTED && view->result->limits.is_undecoded
               ? "on another processor (" PCS_UNDECODED_WHY ")"
               : no_address[reason];
}

static void remark_on_types(struct pcs_printer *printer, const struct pcs_view *view)
{
    const struct pcs_table *table = view->table;
    struct reason reasons[PCS_NO_TYPE_COUNT + PCS_NO_ADDRESS_COUNT + 1], *next = reasons;
    for (size_t i = 0; i < PCS_NO_TYPE_COUNT; i++)
        *next++ = (struct reason){table->no_type[i], no_type[i]};
    for (size_t i = 0; i < PCS_NO_ADDRESS_COUNT; i++)
        *next++ =
            (struct reason){table->no_instruction[i],
                            i ? no_address_phrase(view, i) : "recorded without their data access"};
    const bool has_field = pcs_keys_find(&view->result->keys, PCS_KEY_FIELD) >= 0;
    *next = (struct reason){has_field ? table->only_type : 0,
                            "known only by their type (see --sort=type)"};
    remark_on_reasons(printer, table, has_field ? "no field" : "no type", reasons,
                      PCS_COUNT(reasons));
}

static void remark_on_addresses(struct pcs_printer *printer, const struct pcs_view *view)
{
    const struct pcs_table *table = view->table;
    uint64_t without = table->origins[PCS_ORIGIN_NONE], total = table->total.samples;
    uint64_t decoded = table->origins[PCS_ORIGIN_DECODED];
    if (decoded && decoded + without >= total)
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                              "Data addresses were decoded from instructions and registers, not "
                              "measured by hardware.");
    else if (decoded)
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                              "%" PRIu64 " of the data addresses were decoded from instructions, "
                              "not measured by hardware.",
                              decoded);
    else if (table->origins[PCS_ORIGIN_HARDWARE])
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                              "Data addresses were measured by hardware.");

    struct reason reasons[PCS_NO_ADDRESS_COUNT];
    for (size_t i = 0; i < PCS_NO_ADDRESS_COUNT; i++)
        reasons[i] = (struct reason){table->no_address[i], no_address_phrase(view, i)};
    remark_on_reasons(printer, table, "no data address", reasons, PCS_COUNT(reasons));
}

static void remark_on_stacks(struct pcs_printer *printer, const struct pcs_view *view)
{
    const struct pcs_report *report = view->report;
    const struct pcs_table *table = view->table;
    if (table->cut_stacks)
        remark_on_count(printer, table, table->cut_stacks, "a cut stack",
                        ", which lacks its outermost callers");
    if (table->missing_stacks)
        remark_on_count(printer, table, table->missing_stacks, "no user stack", "");
    if (report->tree_order != PCS_TREE_NONE && report->branch_limit > 0)
        pcs_printer_paragraph(
            printer, INDENT, PCS_STYLE_FAINT,
            "Trees are %s first, without their smallest branches; --percent-limit=0 shows all.",
            report->tree_order == PCS_TREE_CALLER_FIRST ? "caller" : "callee");
}

/* "2 threads, private" reads as a contradiction, so it is explained where it stands out. */
static void remark_on_private_lines(struct pcs_printer *printer, const struct pcs_view *view)
{
    bool took_turns = false, on_one_cpu = false;
    for (size_t i = 0; i < view->rows.count; i++) {
        const struct pcs_row *row = view->rows.items[i];
        if (!row->cacheline || pcs_percent(row->self.weight, view->table->total.weight) < 1)
            continue;
        took_turns |= row->cacheline->threads > 1 && row->cacheline->sharing == PCS_SHARING_PRIVATE;
        on_one_cpu |= row->cacheline->one_cpu;
    }
    if (on_one_cpu)
        pcs_printer_paragraph(
            printer, INDENT, PCS_STYLE_NOTABLE,
            "Some lines are private only because their threads took turns on one CPU. To see "
            "whether they contend, record again with more free CPUs.");
    else if (took_turns)
        pcs_printer_paragraph(
            printer, INDENT, PCS_STYLE_FAINT,
            "A line of several threads is private if they never used it at the same time.");
}

static void remark_on_unknown_keys(struct pcs_printer *printer, const struct pcs_view *view)
{
    const struct pcs_table *table = view->table;
    const char *said = NULL;
    for (size_t key = 0; key < view->result->keys.count; key++) {
        const struct pcs_key_info *info = pcs_key_info(view->result->keys.items[key]);
        bool has_waits = table->role == PCS_ROLE_OFF_CPU || table->stalls;
        bool is_recorded = (info->traits & PCS_KEY_OF_WAITS) && has_waits;
        const char *hint = is_recorded ? NULL : info->hint;
        uint64_t known = 0;
        for (size_t i = 0; hint && i < table->row_count; i++)
            known += table->rows[i].values[key].known ? table->rows[i].self.weight : 0;
        if (!hint || hint == said || !table->total.weight ||
            pcs_percent(known, table->total.weight) >= 10)
            continue;
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_NOTABLE, "%s samples have a known %s. %s",
                              known ? "Few" : "No", info->name, hint);
        said = hint;
    }
}

static bool needs_addresses(const struct pcs_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct pcs_key_info *info = pcs_key_info(keys->items[i]);
        if ((info->keep & PCS_KEEP_ORIGIN) && !(info->traits & PCS_KEY_OF_TYPES))
            return true;
    }
    return false;
}

void pcs_text_remarks(struct pcs_printer *printer, const struct pcs_view *view)
{
    const struct pcs_result *result = view->result;
    uint64_t keys = pcs_keys_set(&result->keys);
    if (needs_addresses(&result->keys))
        remark_on_addresses(printer, view);
    if (pcs_keys_have(&result->keys, PCS_KEY_OF_TYPES))
        remark_on_types(printer, view);
    if (result->has_stacks || result->has_children || (keys & PCS_KEY_BIT(PCS_KEY_CALLCHAIN)))
        remark_on_stacks(printer, view);
    if (view->table->estimated)
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                              "%.0f%% of this time is in short waits whose stacks and locks are "
                              "estimated from a sample of them. Their lengths are exact.",
                              pcs_percent(view->table->estimated, view->table->total.weight));
    if (pcs_view_counts_threads(view))
        pcs_printer_paragraph(printer, INDENT, PCS_STYLE_FAINT,
                              "threads is how many were %s in the slice, on average.",
                              view->table->role == PCS_ROLE_CLOCK     ? "running"
                              : view->table->role == PCS_ROLE_OFF_CPU ? "waiting"
                                                                      : "running or waiting");
    remark_on_private_lines(printer, view);
    remark_on_unknown_keys(printer, view);
    if (view->baseline)
        pcs_printer_paragraph(
            printer, INDENT, PCS_STYLE_FAINT, "delta is the change in %s; ~ is within noise.",
            view->report->diff->by == PCS_DIFF_BY_SHARE ? "share, in percentage points"
                                                        : "weight, in percent of the base's total");
}

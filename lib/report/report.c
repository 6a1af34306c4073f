#include "report/report.h"

#include "report/formats.h"

enum {
    TABULAR = PCS_FORMAT_DIFFS | PCS_FORMAT_REPEATS
};

static const struct pcs_report_format formats[] = {
    {"text", TABULAR | PCS_FORMAT_TREES, pcs_print_text},
    {"csv", TABULAR, pcs_print_csv},
    {"json", TABULAR | PCS_FORMAT_TREES, pcs_print_json},
    {"folded", PCS_FORMAT_OF_STACKS | PCS_FORMAT_DIFFS | PCS_FORMAT_REPEATS, pcs_print_folded},
    {"pprof", PCS_FORMAT_OF_STACKS | PCS_FORMAT_OF_LINES | PCS_FORMAT_BINARY, pcs_print_pprof},
    {"svg", PCS_FORMAT_OF_STACKS | PCS_FORMAT_DIFFS, pcs_print_flame},
    {"pcs", PCS_FORMAT_BINARY, NULL},
};

void pcs_report_list_formats(struct pcs_buffer *out)
{
    for (size_t i = 0; i < PCS_COUNT(formats); i++)
        pcs_buffer_printf(out, "%s%s", i ? ", " : "", formats[i].name);
}

const struct pcs_report_format *pcs_report_format(const char *name, struct pcs_error *error)
{
    for (size_t i = 0; i < PCS_COUNT(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];

    struct pcs_buffer names = {0};
    pcs_report_list_formats(&names);
    pcs_error_set(error, "unknown format '%s'; the formats are %s", name, pcs_buffer_text(&names));
    pcs_buffer_free(&names);
    return NULL;
}

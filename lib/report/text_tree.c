/* Draws a call tree. A run of calls that does not fork stays in one column. */
#include "base/escape.h"
#include "report/text.h"

enum {
    MARGIN = 10,
    MOST_FORKS = 64, /* deeper forks are not indented further, or output would be quadratic */
};

/* What stands before a node's children, for each fork above them. */
struct guides {
    PCS_VEC(uint32_t) forks_at_depth;
    bool continues[MOST_FORKS];
};

static void put_guides(struct pcs_buffer *out, struct guides *guides,
                       const struct pcs_tree_node *node)
{
    uint32_t forks = node->depth ? guides->forks_at_depth.items[node->depth - 1] : 0;
    for (uint32_t i = 0; i < forks; i++)
        pcs_buffer_string(out, guides->continues[i] ? "|  " : "   ");
    if (!node->is_sole) {
        pcs_buffer_string(out, node->is_last ? "`- " : "|- ");
        if (forks < MOST_FORKS)
            guides->continues[forks++] = !node->is_last;
    }
    PCS_VEC_EXTEND(&guides->forks_at_depth, node->depth + 1);
    guides->forks_at_depth.items[node->depth] = forks;
}

void pcs_text_tree(struct pcs_printer *printer, const struct pcs_view *view, struct pcs_tree *tree,
                   const struct pcs_row *row)
{
    struct pcs_buffer *out = &printer->out;
    struct guides guides = {0};
    struct pcs_tree_node node;
    pcs_tree_begin(tree, row);
    while (!pcs_printer_stopped(printer) && pcs_tree_next(tree, &node)) {
        pcs_printer_spaces(printer, MARGIN);
        pcs_printer_style(printer, PCS_STYLE_FAINT);
        put_guides(out, &guides, &node);
        pcs_printer_style(printer, PCS_STYLE_PLAIN);
        if (!node.is_sole)
            pcs_buffer_printf(out, "%.2f%% ", pcs_percent(node.weight, view->table->total.weight));
        if (node.site)
            pcs_escape_text(out, node.site->name, NULL);
        else
            pcs_buffer_printf(out, "(%u smaller branches)", node.left_out);
        pcs_printer_end_line(printer);
    }
    if (guides.forks_at_depth.count)
        pcs_printer_end_line(printer);
    PCS_VEC_FREE(&guides.forks_at_depth);
}

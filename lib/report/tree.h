/*
 * Walks the call tree under a row, heaviest branch first. Branches are worked out only as they are
 * reached, so those below the report's limits cost next to nothing.
 *
 * Caller first, the tree runs from the outermost frames in to the sampled ones; with children, from
 * the row's own frame in to its callees. Callee first, it runs from the row's frame outward.
 */
#ifndef PCS_REPORT_TREE_H
#define PCS_REPORT_TREE_H

#include "report/view.h"

struct pcs_tree_node {
    const struct pcs_site *site; /* NULL for the sum of the siblings that were left out */
    uint64_t weight;
    uint32_t depth;         /* from 0 */
    uint32_t left_out;      /* how many siblings that is */
    bool is_first, is_last; /* of its siblings */
};

struct pcs_tree;

/* NULL if the report has no trees. The view must outlive it. */
struct pcs_tree *pcs_tree_new(const struct pcs_view *view);
void pcs_tree_free(struct pcs_tree *tree);

void pcs_tree_begin(struct pcs_tree *tree, const struct pcs_row *row);

/* The next node in preorder; false after the last. */
bool pcs_tree_next(struct pcs_tree *tree, struct pcs_tree_node *node);

#endif

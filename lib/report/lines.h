/* The cache lines of a table, which may each be spread over several rows. */
#ifndef PCS_REPORT_LINES_H
#define PCS_REPORT_LINES_H

#include "base/vec.h"
#include "profile/result.h"

struct pcs_line_share {
    const struct pcs_line *line;
    size_t first_row;
    double percent; /* of the event's weight */
};

struct pcs_line_shares {
    struct pcs_line_share *items; /* the caller frees it */
    size_t count, capacity;
};

/* The lines that several threads use, or might, at the same time, in the order of their first rows.
 */
struct pcs_line_shares pcs_shared_lines(const struct pcs_table *table);

#endif

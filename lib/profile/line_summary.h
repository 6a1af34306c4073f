/* Private to lib/profile: turns a store's cache lines into a result's. */
#ifndef PCS_PROFILE_LINE_SUMMARY_H
#define PCS_PROFILE_LINE_SUMMARY_H

#include "profile/labels.h"

/*
 * An array by line id, in `arena`, in which the `wanted` lines are filled in. `ranks`, by line id
 * too, gets their order: by label, then recording, then address.
 */
const struct pcs_line *pcs_summarize_lines(const struct pcs_lines *lines, const bool *wanted,
                                           struct pcs_labels *labels, struct pcs_arena *arena,
                                           uint32_t *ranks);

#endif

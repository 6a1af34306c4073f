/* --info: a summary of each recording. */
#ifndef PCS_CAT_INFO_H
#define PCS_CAT_INFO_H

#include "base/buffer.h"
#include "filter/input.h"

struct summary;

struct summary *summary_new(const struct pcs_input *input);
void summary_free(struct summary *summary);

/* Takes every record of the input, and appends to `out` at the end of each recording. */
void summary_put(struct summary *summary, const struct pcs_record *record, struct pcs_buffer *out);

#endif

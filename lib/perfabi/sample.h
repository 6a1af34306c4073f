/* The part of decoding that samples need. Private to lib/perfabi. */
#ifndef PCS_PERFABI_SAMPLE_H
#define PCS_PERFABI_SAMPLE_H

#include "perfabi/record.h"

/* Reads a sample's body into a zeroed record. The caller checks the cursor. */
void pcs_perf_read_sample(const struct perf_event_attr *attr, struct pcs_cursor *in,
                          struct pcs_perf_record *record);

/* The next `count` words, or none and an overrun. */
struct pcs_perf_words pcs_perf_take_words(struct pcs_cursor *in, uint64_t count);

#endif

/* Merges the kernel records of a recording's parts by time. The tool's own fill the catalog. */
#ifndef PCS_PERFDATA_SEQUENCE_H
#define PCS_PERFDATA_SEQUENCE_H

#include "perfabi/order.h"
#include "perfdata/files.h"
#include "perfdata/skipped.h"

/* The tag of a record whose event cannot be told. Any other tag is an event's index. */
#define PCS_NO_EVENT UINT32_MAX

/* Start with `files` and `order`, which it does not own. */
struct pcs_sequence {
    struct pcs_perfdata_files *files;
    struct pcs_order *order;
    struct pcs_skipped skipped;
    uint64_t kernel_bytes; /* read so far */
    bool sampled;          /* a sample has been read */
    bool malformed;        /* one of the tool's records was, and the files' damage says so */
};

/* Reads up to the first sample, or at least well in, by when a pipe has described itself. */
void pcs_sequence_start(struct pcs_sequence *sequence);

/* False at the end. A part that cannot be read to its end adds to the files' damage. */
bool pcs_sequence_next(struct pcs_sequence *sequence, struct pcs_order_item *item);

#endif

/* Keeps count of what an import leaves out, in order to say so. */
#ifndef PCS_PERFDATA_SKIPPED_H
#define PCS_PERFDATA_SKIPPED_H

#include "base/error.h"
#include "perfdata/splitter.h"

/* A zeroed one has seen nothing. */
struct pcs_skipped {
    uint32_t trace_kind;
    uint64_t trace_bytes;
    uint64_t unknown_records;
    uint32_t unknown_type; /* the last one's */
    bool counts;           /* of `perf stat record` */
};

/* Takes a record of any type. True if the type is one that the kernel writes and we know. */
bool pcs_skipped_sift(struct pcs_skipped *skipped, struct pcs_raw_record record);

void pcs_skipped_tell(const struct pcs_skipped *skipped, const struct pcs_notes *notes);

#endif

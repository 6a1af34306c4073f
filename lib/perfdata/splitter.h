/* Cuts one file's bytes into records, unpacking those that are compressed or split. */
#ifndef PCS_PERFDATA_SPLITTER_H
#define PCS_PERFDATA_SPLITTER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "format/record.h"

struct pcs_splitter;

struct pcs_raw_record {
    const uint8_t *bytes; /* valid until the next record is asked for */
    size_t size;          /* tracing data's payload is included; an AUX trace's is skipped */
};

#define PCS_TO_END_OF_FILE UINT64_MAX

/* Reads on from where `fd` stands, which is `offset`, to `end`. It takes over `fd`. */
struct pcs_splitter *pcs_splitter_new(int fd, uint64_t offset, uint64_t end);
void pcs_splitter_free(struct pcs_splitter *splitter);

/* perf.data has nothing to find a record's start by, so a failure ends the file. */
PCS_MUST_CHECK enum pcs_next pcs_splitter_next(struct pcs_splitter *splitter,
                                               struct pcs_raw_record *record,
                                               struct pcs_error *error);

/* How far it has got, and after a failure what kind it was and how much is known to be left. */
struct pcs_gap pcs_splitter_position(const struct pcs_splitter *splitter);

#endif

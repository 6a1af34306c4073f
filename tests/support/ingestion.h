/* Feeds made-up kernel records to lib/ingest, and gives back the stream as a few words a record. */
#ifndef PCS_TESTS_INGESTION_H
#define PCS_TESTS_INGESTION_H

#include "ingest/ingest.h"

struct ingestion {
    struct pcs_buffer stream, text;
    struct pcs_writer *writer;
    struct pcs_ingest *ingest;
    uint32_t pid;
    uint64_t time; /* of the next record; each one moves it on */
};

void ingestion_begin(struct ingestion *run, struct pcs_ingest_options options);
uint32_t ingestion_event(struct ingestion *run, const char *name, struct perf_event_attr attr);

/* These set the record's pid, tid and time. Mappings are executable. */
void ingestion_put(struct ingestion *run, uint32_t event, struct pcs_perf_record record);
void ingestion_map(struct ingestion *run, struct pcs_perf_mmap mmap);
void ingestion_sample(struct ingestion *run, uint32_t event, uint16_t mode,
                      struct pcs_perf_sample sample);

/*
 * Finishes, and returns lines that last until ingestion_free:
 *
 *     event NAME
 *     mmap PATH IDENTITY_KIND
 *     sample FRAME CALLER... END [FROM>TO...] [ORIGIN ADDRESS OP] [by FRAME] [weight N]
 *     name MODULE SYMBOL
 *     lost COUNT
 *
 * A frame reads MODULE+OFFSET, then ^ for a return address, then =SYMBOL.
 */
const char *ingestion_end(struct ingestion *run);
void ingestion_free(struct ingestion *run);

#endif

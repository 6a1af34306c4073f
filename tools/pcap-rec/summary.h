/* What the recorder says when it is done. */
#ifndef PCS_REC_SUMMARY_H
#define PCS_REC_SUMMARY_H

#include <stdint.h>

#include "cli/cli.h"
#include "ingest/ingest.h"

/* Prints the closing line, after a warning if samples were lost. `bytes` is the stream's size. */
void rec_summarize(const struct pcs_cli *cli, const struct pcs_ingest_stats *stats, uint64_t bytes,
                   bool is_live);

#endif

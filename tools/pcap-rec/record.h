/* Recording from the running kernel. */
#ifndef PCS_REC_RECORD_H
#define PCS_REC_RECORD_H

#include "options.h"

/* Reports failures, and returns the exit code. */
int rec_record(const struct pcs_cli *cli, const struct rec_options *options);

#endif

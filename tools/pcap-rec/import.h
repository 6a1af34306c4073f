/* --import: a perf.data in the kernel's place. */
#ifndef PCS_REC_IMPORT_H
#define PCS_REC_IMPORT_H

#include "cli/cli.h"
#include "options.h"

/* Returns the exit code. */
int rec_import(const struct pcs_cli *cli, const struct rec_options *options);

#endif

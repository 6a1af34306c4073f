/* --live: a report for every interval, timed by the recording's own clock. */
#ifndef PCS_AGG_LIVE_H
#define PCS_AGG_LIVE_H

#include "cli/output.h"
#include "settings.h"

/* Reads the inputs one after another. Reports failures, and returns the exit code. */
enum pcs_exit live_run(const struct settings *settings, struct pcs_output *output);

#endif

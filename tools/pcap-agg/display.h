/* Puts a report on the output, in colour if that is a terminal that wants it. */
#ifndef PCS_AGG_DISPLAY_H
#define PCS_AGG_DISPLAY_H

#include "cli/output.h"
#include "settings.h"

/* The output is a terminal that can be drawn on, and the format is one for people. */
bool display_is_screen(const struct settings *settings, const struct pcs_output *output);

PCS_MUST_CHECK bool display_print(const struct settings *settings, struct pcs_output *output,
                                  const struct pcs_report *report, struct pcs_error *error);

/* Replaces what is on the screen with as much of the report as fits. */
PCS_MUST_CHECK bool display_redraw(const struct settings *settings, struct pcs_output *output,
                                   const struct pcs_report *report, struct pcs_error *error);

#endif

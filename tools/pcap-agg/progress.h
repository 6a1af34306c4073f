/* A line on standard error that tells how far long work has got. Any thread may add to it. */
#ifndef PCS_AGG_PROGRESS_H
#define PCS_AGG_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

#include "cli/cli.h"

struct progress;

/*
 * NULL, which the others accept, unless standard error is a terminal and all inputs are files:
 * the terminal of a running pipeline belongs to the recorded program.
 */
struct progress *progress_new(const struct pcs_cli *cli, const char *const *paths, size_t count);

void progress_add(struct progress *progress, uint64_t bytes);

/* Erases the line. */
void progress_free(struct progress *progress);

#endif

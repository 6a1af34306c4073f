/* Passes a stream on, and adds the event `off-cpu` to each recording that can have it. */
#ifndef PCS_INJECT_INJECTOR_H
#define PCS_INJECT_INJECTOR_H

#include "cli/cli.h"
#include "format/writer.h"

struct injector;

struct injector *injector_new(const struct pcs_cli *cli);
void injector_free(struct injector *injector);

/* A relay's `pass`, whose context is the injector. */
bool injector_pass(void *context, struct pcs_record *record, struct pcs_writer *writer,
                   struct pcs_error *error);

#endif

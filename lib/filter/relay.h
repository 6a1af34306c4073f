/* The whole run of a filter that reads streams and writes one, apart from what it changes. */
#ifndef PCS_FILTER_RELAY_H
#define PCS_FILTER_RELAY_H

#include "cli/cli.h"
#include "filter/input.h"
#include "format/copier.h"
#include "format/writer.h"

struct pcs_relay {
    void *context;

    /* In place of pcs_input_open. May be NULL. */
    struct pcs_input *(*open)(const struct pcs_cli *cli, const char *path);

    /* May say that a record is to be left out, before its entries are copied. May be NULL. */
    bool (*keeps)(void *context, const struct pcs_dict *dict, const struct pcs_record *record);

    /* Called for each input, before its first record, to set hooks. May be NULL. */
    void (*prepare)(void *context, struct pcs_copier *copier);

    /*
     * Called for every record, structural ones too, with its ids already those of the writer's
     * dictionary. It puts the record, changed or not, and any others.
     */
    bool (*pass)(void *context, struct pcs_record *record, struct pcs_writer *writer,
                 struct pcs_error *error);
};

/* Relays the command line's inputs to its output. Reports failures, and returns the exit code. */
enum pcs_exit pcs_relay_run(const struct pcs_cli *cli, const struct pcs_relay *relay);

#endif

/* A tool's options are one table, from which both the parser and --help are made. */
#ifndef PCS_CLI_OPTIONS_H
#define PCS_CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/cli.h"

struct pcs_option {
    const char *name;  /* "sort" for --sort; NULL if there is only a letter */
    char letter;       /* 0 if there is only a name */
    const char *value; /* "KEY,..."; in [brackets] if it is optional; NULL if there is none */
    const char *help;  /* one short sentence, no full stop */
    /*
     * Stores the option. `target` is the group's settings plus `offset`, and `text` is NULL if no
     * value was given. An error's message is put behind the option's name.
     */
    bool (*take)(void *target, const char *text, struct pcs_error *error);
    size_t offset;
};

struct pcs_option_group {
    const char *title; /* "Filters" */
    const struct pcs_option *options;
    size_t count;
    void *settings;
};

enum pcs_operand_order {
    PCS_OPERANDS_ANYWHERE,
    PCS_OPERANDS_LAST, /* the first operand ends the options: it begins a command */
};

/*
 * Parses the command line into the groups' settings and `cli`. It adds -o, -z, -q, --help and
 * --version, and exits after the last two and after wrong usage.
 */
void pcs_cli_parse(struct pcs_cli *cli, const struct pcs_option_group *groups, size_t group_count,
                   enum pcs_operand_order order, int argc, char **argv);

/* Ready-made `take` functions, with the type of their target. */
bool pcs_take_flag(void *target, const char *text, struct pcs_error *error);     /* bool */
bool pcs_take_string(void *target, const char *text, struct pcs_error *error);   /* const char * */
bool pcs_take_folder(void *target, const char *text, struct pcs_error *error);   /* const char * */
bool pcs_take_positive(void *target, const char *text, struct pcs_error *error); /* uint64_t */
bool pcs_take_percent(void *target, const char *text, struct pcs_error *error);  /* double, 0-100 */
bool pcs_take_duration(void *target, const char *text,
                       struct pcs_error *error);                            /* uint64_t ns, >0 */
bool pcs_take_ids(void *target, const char *text, struct pcs_error *error); /* pcs_id_list: adds */

struct pcs_id_list {
    uint32_t *items; /* the owner frees it */
    size_t count, capacity;
};

/* A whole decimal number from `least` to `most`. */
PCS_MUST_CHECK bool pcs_parse_number(const char *text, uint64_t least, uint64_t most,
                                     uint64_t *number, struct pcs_error *error);

/* Decimal seconds, such as "1.5", as exact nanoseconds. */
PCS_MUST_CHECK bool pcs_parse_seconds(const char *text, uint64_t *nanoseconds,
                                      struct pcs_error *error);

#endif

/* One input of a filter: a reader that tells the user of damage, loss and failure as it goes. */
#ifndef PCS_FILTER_INPUT_H
#define PCS_FILTER_INPUT_H

#include "cli/cli.h"
#include "format/reader.h"

struct pcs_input;

/* The operands, or just "-" if there are none. */
const char *const *pcs_input_paths(const struct pcs_cli *cli, size_t *count);

/* "-" is standard input. Says why and returns NULL if it cannot be opened. Any thread may call. */
struct pcs_input *pcs_input_open(const struct pcs_cli *cli, const char *path);

/* The next record, as pcs_reader_next gives it; NULL at the end, or after a failure. */
const struct pcs_record *pcs_input_next(struct pcs_input *input);

const struct pcs_dict *pcs_input_dict(const struct pcs_input *input);

/* For messages: the path, or "standard input". */
const char *pcs_input_name(const struct pcs_input *input);

struct pcs_reader_progress pcs_input_progress(const struct pcs_input *input);

/* Frees the input and returns the exit code that it calls for. NULL, never opened, is trouble. */
enum pcs_exit pcs_input_close(struct pcs_input *input);

#endif

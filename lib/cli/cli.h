/* What all five tools share: their name, the common options, messages and exit codes. */
#ifndef PCS_CLI_CLI_H
#define PCS_CLI_CLI_H

#include <stdbool.h>

#include "base/error.h"

/* Where several apply, the highest wins. */
enum pcs_exit {
    PCS_EXIT_OK = 0,
    PCS_EXIT_GATE = 1,
    PCS_EXIT_TROUBLE = 2,
    PCS_EXIT_DAMAGED = 3,
    PCS_EXIT_RECORDER = 125, /* pcap-rec's own failure, when it runs a command */
};

struct pcs_cli {
    const char *tool;     /* "pcap-agg" */
    const char *synopsis; /* "[OPTION...] [FILE...]" */
    const char *summary;  /* for --help, above the options */
    const char *epilogue; /* below them; may be NULL */
    int trouble;          /* the exit code for wrong usage; 0 means PCS_EXIT_TROUBLE */

    /* Set by pcs_cli_parse. */
    const char *output_path; /* NULL for standard output */
    int level;               /* from -z, or -1 */
    bool quiet;
    char **operands;
    int operand_count;
};

/*
 * Each prints "TOOL: message" and a newline on standard error. Names in the message are escaped,
 * so a message is one line, except where `format` itself holds a newline. -q silences notes only.
 * Any thread may call them.
 */
PCS_PRINTF(2, 3) void pcs_cli_error(const struct pcs_cli *cli, const char *format, ...);
PCS_PRINTF(2, 3) void pcs_cli_warn(const struct pcs_cli *cli, const char *format, ...);
PCS_PRINTF(2, 3) void pcs_cli_note(const struct pcs_cli *cli, const char *format, ...);

/* Prints the message and a pointer to --help, and exits. */
_Noreturn PCS_PRINTF(2, 3) void pcs_cli_usage_error(const struct pcs_cli *cli, const char *format,
                                                    ...);

/* Turns a library's remarks into notes. */
struct pcs_notes pcs_cli_notes(const struct pcs_cli *cli);

#endif

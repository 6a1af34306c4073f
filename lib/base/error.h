/* How a library says what went wrong, or what the user should know, without printing. */
#ifndef PCS_BASE_ERROR_H
#define PCS_BASE_ERROR_H

#include <stdbool.h>

#include "base/macros.h"

/* A function that can fail returns false or NULL, and fills the error that it was given last. */
struct pcs_error {
    int errnum;         /* errno, or 0 if no system call failed */
    char message[1024]; /* names the cause, and the cure if there is one; no final newline */
};

/* What a source of items answers when asked for the next one. */
enum pcs_next {
    PCS_NEXT_ITEM,
    PCS_NEXT_END,
    PCS_NEXT_FAILED,
};

PCS_PRINTF(2, 3) void pcs_error_set(struct pcs_error *error, const char *format, ...);

/* The same, followed by ": " and errno's description. */
PCS_PRINTF(2, 3) void pcs_error_set_errno(struct pcs_error *error, const char *format, ...);

/* Puts context, such as a file's name, and ": " before the message. */
PCS_PRINTF(2, 3) void pcs_error_prefix(struct pcs_error *error, const char *format, ...);

/* For `return PCS_FAIL(error, "...")`. Macros, so that compilers can see the false. */
#define PCS_FAIL(...) (pcs_error_set(__VA_ARGS__), false)
#define PCS_FAIL_ERRNO(...) (pcs_error_set_errno(__VA_ARGS__), false)

/* Where remarks go that are not failures. A zeroed one discards them. */
struct pcs_notes {
    void (*deliver)(void *context, const char *message);
    void *context;
};

PCS_PRINTF(2, 3) void pcs_note(const struct pcs_notes *notes, const char *format, ...);

#endif

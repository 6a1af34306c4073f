/* What an address is in the source, whichever kind of debug information tells it. */
#ifndef PCS_SYMBOL_LINES_H
#define PCS_SYMBOL_LINES_H

#include <stdint.h>

#include "base/vec.h"

/* The strings last as long as whatever gave the line. */
struct pcs_source_line {
    const char *inlined; /* the function that the line is in, not demangled; NULL in the last */
    const char *file;    /* NULL if unknown */
    uint32_t number;     /* 0 if unknown */
};

/* The instruction's own line, then each line that it was inlined at. */
struct pcs_source_lines {
    PCS_VEC(struct pcs_source_line) chain;
};

enum {
    PCS_MAX_INLINE_DEPTH = 1024
};

#endif

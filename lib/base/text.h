/* Small things that C strings lack. */
#ifndef PCS_BASE_TEXT_H
#define PCS_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool pcs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The "s" of a plural. */
static inline const char *pcs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif

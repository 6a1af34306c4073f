/* Gives each distinct string a dense id. The empty string is id 0. A zeroed table is empty. */
#ifndef PCS_BASE_STRINGS_H
#define PCS_BASE_STRINGS_H

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/index.h"
#include "base/vec.h"

struct pcs_strings {
    PCS_VEC(const char *) texts; /* string `id` is at `id - 1`, so the count is the highest id */
    struct pcs_arena arena;
    struct pcs_index index;
};

/* `text` has `size` bytes, none of them NUL, and need not be terminated. */
uint32_t pcs_strings_add_bytes(struct pcs_strings *strings, const char *text, size_t size);

/* NULL counts as the empty string. */
uint32_t pcs_strings_add(struct pcs_strings *strings, const char *text);

/* The id of a string that has been added, or 0. */
uint32_t pcs_strings_find(const struct pcs_strings *strings, const char *text);

/* Valid until the table is freed. */
static inline const char *pcs_strings_get(const struct pcs_strings *strings, uint32_t id)
{
    return id ? strings->texts.items[id - 1] : "";
}

/* Leaves the table empty and usable. */
void pcs_strings_free(struct pcs_strings *strings);

#endif

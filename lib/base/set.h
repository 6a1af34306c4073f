/*
 * Gives each distinct fixed-size key a dense id, counting from 1, to index the owner's arrays with.
 * Keys are compared as bytes, so they must have no padding.
 */
#ifndef PCS_BASE_SET_H
#define PCS_BASE_SET_H

#include <stddef.h>
#include <stdint.h>

#include "base/index.h"

/* Start with `{.key_size = sizeof key}`. */
struct pcs_set {
    size_t key_size;
    uint32_t count; /* also the highest id */
    char *keys;
    size_t capacity;
    struct pcs_index index;
};

/* The key's id. A new key gets `count + 1`. `key` must not point into the set. */
uint32_t pcs_set_add(struct pcs_set *set, const void *key);

/* The key's id, or 0. */
uint32_t pcs_set_find(const struct pcs_set *set, const void *key);

/* Valid until the next addition. */
static inline const void *pcs_set_key(const struct pcs_set *set, uint32_t id)
{
    return set->keys + (size_t)(id - 1) * set->key_size;
}

/* Leaves the set empty and usable. */
void pcs_set_free(struct pcs_set *set);

#endif

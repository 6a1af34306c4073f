#include "base/set.h"

#include "base/vec.h"

static uint32_t find(const struct pcs_set *set, const void *key, uint32_t hash)
{
    uint32_t id, probe = 0;
    while ((id = pcs_index_next(&set->index, hash, &probe)))
        if (memcmp(pcs_set_key(set, id), key, set->key_size) == 0)
            break;
    return id;
}

uint32_t pcs_set_find(const struct pcs_set *set, const void *key)
{
    return find(set, key, pcs_hash_bytes(key, set->key_size));
}

uint32_t pcs_set_add(struct pcs_set *set, const void *key)
{
    uint32_t hash = pcs_hash_bytes(key, set->key_size);
    uint32_t id = find(set, key, hash);
    if (id)
        return id;
    set->keys = pcs_vec_reserve(set->keys, &set->capacity, (size_t)set->count + 1, set->key_size);
    memcpy(set->keys + set->count * set->key_size, key, set->key_size);
    pcs_index_insert(&set->index, hash, ++set->count);
    return set->count;
}

void pcs_set_free(struct pcs_set *set)
{
    free(set->keys);
    pcs_index_free(&set->index);
    *set = (struct pcs_set){.key_size = set->key_size};
}

#include "base/strings.h"

static uint32_t find(const struct pcs_strings *strings, const char *text, size_t size,
                     uint32_t hash)
{
    uint32_t id, probe = 0;
    while ((id = pcs_index_next(&strings->index, hash, &probe))) {
        const char *known = pcs_strings_get(strings, id);
        if (strncmp(known, text, size) == 0 && known[size] == '\0')
            break;
    }
    return id;
}

uint32_t pcs_strings_find(const struct pcs_strings *strings, const char *text)
{
    size_t size = strlen(text);
    return find(strings, text, size, pcs_hash_bytes(text, size));
}

uint32_t pcs_strings_add_bytes(struct pcs_strings *strings, const char *text, size_t size)
{
    if (size == 0)
        return 0;
    uint32_t hash = pcs_hash_bytes(text, size), id = find(strings, text, size, hash);
    if (id)
        return id;
    PCS_VEC_PUSH(&strings->texts, pcs_arena_copy(&strings->arena, text, size));
    id = (uint32_t)strings->texts.count;
    pcs_index_insert(&strings->index, hash, id);
    return id;
}

uint32_t pcs_strings_add(struct pcs_strings *strings, const char *text)
{
    return text ? pcs_strings_add_bytes(strings, text, strlen(text)) : 0;
}

void pcs_strings_free(struct pcs_strings *strings)
{
    PCS_VEC_FREE(&strings->texts);
    pcs_arena_free(&strings->arena);
    pcs_index_free(&strings->index);
}

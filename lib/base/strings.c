#include "base/strings.h"

uint32_t pcs_strings_add_bytes(struct pcs_strings *strings, const char *text, size_t size)
{
    if (size == 0)
        return 0;
    uint32_t id, probe = 0, hash = pcs_hash_bytes(text, size);
    while ((id = pcs_index_next(&strings->index, hash, &probe))) {
        const char *known = pcs_strings_get(strings, id);
        if (strncmp(known, text, size) == 0 && known[size] == '\0')
            return id;
    }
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

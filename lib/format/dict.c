#include "format/dict.h"

#include "base/vec.h"
#include "format/limits.h"

static const uint8_t entry_sizes[PCS_KIND_COUNT] = {
    [PCS_KIND_STRING] = sizeof(const char *),      [PCS_KIND_MODULE] = sizeof(struct pcs_module),
    [PCS_KIND_SYMBOL] = sizeof(struct pcs_symbol), [PCS_KIND_SOURCE] = sizeof(struct pcs_source),
    [PCS_KIND_FRAME] = sizeof(struct pcs_frame),   [PCS_KIND_STACK] = sizeof(struct pcs_stack),
    [PCS_KIND_THREAD] = sizeof(struct pcs_thread), [PCS_KIND_REGION] = sizeof(struct pcs_region),
    [PCS_KIND_BRANCH] = sizeof(struct pcs_branch),
};

size_t pcs_dict_entry_size(enum pcs_kind kind)
{
    return entry_sizes[kind];
}

void *pcs_dict_append(struct pcs_dict *dict, enum pcs_kind kind, uint32_t count)
{
    struct pcs_dict_table *table = &dict->tables[kind];
    size_t size = entry_sizes[kind];
    table->entries =
        pcs_vec_reserve(table->entries, &table->capacity, (size_t)table->count + count, size);
    void *first = (char *)table->entries + table->count * size;
    table->count += count;
    return memset(first, 0, count * size);
}

void pcs_dict_append_string(struct pcs_dict *dict, const void *text, size_t size)
{
    const char **entry = pcs_dict_append(dict, PCS_KIND_STRING, 1);
    *entry = size ? pcs_arena_copy(&dict->text, text, size) : "";
    dict->text_bytes += size;
}

void pcs_dict_clear(struct pcs_dict *dict)
{
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++) {
        dict->tables[kind].count = 0;
        pcs_index_free(&dict->tables[kind].index);
    }
    pcs_arena_free(&dict->text);
    dict->text_bytes = 0;
    dict->generation++;

    pcs_dict_append_string(dict, "", 0);
    for (enum pcs_kind kind = PCS_KIND_STRING + 1; kind < PCS_KIND_COUNT; kind++)
        pcs_dict_append(dict, kind, pcs_dict_first_id(kind));
}

struct pcs_dict *pcs_dict_new(void)
{
    struct pcs_dict *dict = PCS_NEW(struct pcs_dict);
    pcs_dict_clear(dict);
    return dict;
}

void pcs_dict_free(struct pcs_dict *dict)
{
    if (!dict)
        return;
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++) {
        free(dict->tables[kind].entries);
        pcs_index_free(&dict->tables[kind].index);
    }
    pcs_arena_free(&dict->text);
    free(dict);
}

size_t pcs_dict_size(const struct pcs_dict *dict)
{
    size_t size = 0;
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++)
        size += dict->tables[kind].count - pcs_dict_first_id(kind);
    return size;
}

static pcs_string_id add_text(struct pcs_dict *dict, const char *text, size_t size)
{
    struct pcs_dict_table *table = &dict->tables[PCS_KIND_STRING];
    uint32_t id, probe = 0, hash = pcs_hash_bytes(text, size);
    while ((id = pcs_index_next(&table->index, hash, &probe)))
        if (strcmp(pcs_dict_string(dict, id), text) == 0)
            return id;
    pcs_dict_append_string(dict, text, size);
    pcs_index_insert(&table->index, hash, table->count - 1);
    return table->count - 1;
}

pcs_string_id pcs_dict_add_string(struct pcs_dict *dict, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t size = strlen(text);
    if (size <= PCS_MAX_STRING_BYTES)
        return add_text(dict, text, size);
    char *cut = pcs_format("%.*s...", PCS_MAX_STRING_BYTES - 3, text);
    pcs_string_id id = add_text(dict, cut, PCS_MAX_STRING_BYTES);
    free(cut);
    return id;
}

pcs_stack_id pcs_dict_add_stack(struct pcs_dict *dict, pcs_stack_id parent, pcs_frame_id frame)
{
    struct pcs_dict_table *table = &dict->tables[PCS_KIND_STACK];
    uint32_t id, probe = 0, hash = pcs_hash_u64((uint64_t)parent << 32 | frame);
    while ((id = pcs_index_next(&table->index, hash, &probe))) {
        const struct pcs_stack *known = pcs_dict_stack(dict, id);
        if (known->parent == parent && known->frame == frame)
            return id;
    }
    *(struct pcs_stack *)pcs_dict_append(dict, PCS_KIND_STACK, 1) =
        (struct pcs_stack){.parent = parent, .frame = frame};
    pcs_index_insert(&table->index, hash, table->count - 1);
    return table->count - 1;
}

uint32_t pcs_dict_add(struct pcs_dict *dict, enum pcs_kind kind, const void *entry)
{
    if (kind == PCS_KIND_STACK) {
        const struct pcs_stack *stack = entry;
        return pcs_dict_add_stack(dict, stack->parent, stack->frame);
    }
    struct pcs_dict_table *table = &dict->tables[kind];
    size_t size = entry_sizes[kind];
    uint32_t id, probe = 0, hash = pcs_hash_bytes(entry, size);
    while ((id = pcs_index_next(&table->index, hash, &probe)))
        if (memcmp(pcs_dict_entry(dict, kind, id), entry, size) == 0)
            return id;
    memcpy(pcs_dict_append(dict, kind, 1), entry, size);
    pcs_index_insert(&table->index, hash, table->count - 1);
    return table->count - 1;
}

uint32_t pcs_dict_ppid(const struct pcs_dict *dict, pcs_thread_id thread)
{
    const struct pcs_thread *entry = pcs_dict_thread(dict, thread);
    if (entry->pid != entry->tid && pcs_dict_thread(dict, entry->parent)->pid == entry->pid)
        entry = pcs_dict_thread(dict, entry->parent);
    return entry->parent ? pcs_dict_thread(dict, entry->parent)->pid : PCS_UNKNOWN;
}

#include "format/copier.h"

#include "base/vec.h"
#include "format/schema.h"

struct pcs_copier {
    const struct pcs_dict *from;
    struct pcs_dict *to;
    uint64_t from_generation, to_generation;
    struct {
        PCS_VEC(uint32_t) copies; /* by id in `from`; 0 until it is copied */
        pcs_copier_hook *hook;
        void *context;
    } kinds[PCS_KIND_COUNT];
    PCS_VEC(uint32_t) waiting; /* entries whose links must be copied first */
};

struct pcs_copier *pcs_copier_new(const struct pcs_dict *from, struct pcs_dict *to)
{
    struct pcs_copier *copier = PCS_NEW(struct pcs_copier);
    copier->from = from;
    copier->to = to;
    return copier;
}

void pcs_copier_free(struct pcs_copier *copier)
{
    if (!copier)
        return;
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++)
        PCS_VEC_FREE(&copier->kinds[kind].copies);
    PCS_VEC_FREE(&copier->waiting);
    free(copier);
}

void pcs_copier_set_hook(struct pcs_copier *copier, enum pcs_kind kind, pcs_copier_hook *hook,
                         void *context)
{
    copier->kinds[kind].hook = hook;
    copier->kinds[kind].context = context;
}

const struct pcs_dict *pcs_copier_from(const struct pcs_copier *copier)
{
    return copier->from;
}

struct pcs_dict *pcs_copier_to(const struct pcs_copier *copier)
{
    return copier->to;
}

static void notice_clearing(struct pcs_copier *copier)
{
    if (copier->from_generation == copier->from->generation &&
        copier->to_generation == copier->to->generation)
        return;
    copier->from_generation = copier->from->generation;
    copier->to_generation = copier->to->generation;
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++)
        copier->kinds[kind].copies.count = 0;
}

static uint32_t copy_chain(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id);

static inline uint32_t copy(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id)
{
    if (id < pcs_dict_first_id(kind))
        return id;
    if (id < copier->kinds[kind].copies.count && copier->kinds[kind].copies.items[id])
        return copier->kinds[kind].copies.items[id];
    return copy_chain(copier, kind, id);
}

static void copy_ids(struct pcs_copier *copier, const struct pcs_schema *schema, void *row)
{
    for (size_t i = 0; i < schema->count && schema->fields[i].refers; i++) {
        uint32_t *id = (uint32_t *)((char *)row + schema->fields[i].offset);
        if (*id)
            *id = copy(copier, schema->fields[i].refers - 1, *id);
    }
}

static uint32_t copy_one(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id)
{
    if (kind == PCS_KIND_STRING)
        return pcs_dict_add_string(copier->to, pcs_dict_string(copier->from, id));

    union {
        struct pcs_module module;
        struct pcs_symbol symbol;
        struct pcs_source source;
        struct pcs_frame frame;
        struct pcs_stack stack;
        struct pcs_thread thread;
        struct pcs_region region;
        struct pcs_branch branch;
    } entry;
    memcpy(&entry, pcs_dict_entry(copier->from, kind, id), pcs_dict_entry_size(kind));
    if (copier->kinds[kind].hook)
        copier->kinds[kind].hook(copier->kinds[kind].context, copier, &entry);
    else
        copy_ids(copier, pcs_schema_of_kind(kind), &entry);
    return pcs_dict_add(copier->to, kind, &entry);
}

/* Oldest first and in a loop, since a chain of parents is too long to recurse along. */
static uint32_t copy_chain(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id)
{
    PCS_VEC_EXTEND(&copier->kinds[kind].copies, copier->from->tables[kind].count);
    const struct pcs_field *link = pcs_schema_link(kind);
    const size_t outer = copier->waiting.count;
    do {
        PCS_VEC_PUSH(&copier->waiting, id);
        id = link ? (uint32_t)pcs_field_get(link, pcs_dict_entry(copier->from, kind, id)) : 0;
    } while (id >= pcs_dict_first_id(kind) && !copier->kinds[kind].copies.items[id]);

    uint32_t copied = 0;
    while (copier->waiting.count > outer) {
        id = copier->waiting.items[--copier->waiting.count];
        copied = copy_one(copier, kind, id);
        copier->kinds[kind].copies.items[id] = copied;
    }
    return copied;
}

uint32_t pcs_copier_entry(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id)
{
    notice_clearing(copier);
    return copy(copier, kind, id);
}

void pcs_copier_record(struct pcs_copier *copier, struct pcs_record *record)
{
    notice_clearing(copier);
    copy_ids(copier, pcs_schema_of_record(record->type), record);
}

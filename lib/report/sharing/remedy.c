#include "report/sharing/remedy.h"

#include "base/vec.h"

/* What all threads do to the bytes that begin at one offset. */
struct place {
    const struct pcs_cacheline_access *named; /* the access that tells the most about them */
    uint32_t reader, writer;                  /* a tid; PCS_UNKNOWN for several; or 0 */
    uint64_t samples;
};

static int knowledge_of(const struct pcs_cacheline_access *access)
{
    return 4 * (access->object.type && !access->object.is_library) + 2 * !!access->object.type +
           !!access->field;
}

static uint32_t add_thread(uint32_t known, uint32_t tid)
{
    return known && known != tid ? PCS_UNKNOWN : tid;
}

static size_t list_places(const struct pcs_cacheline *line, struct place *places)
{
    size_t count = 0;
    for (size_t i = 0; i < line->access_count; i++) {
        const struct pcs_cacheline_access *access = &line->accesses[i];
        if (!access->group)
            continue;
        if (!count || places[count - 1].named->offset != access->offset)
            places[count++] = (struct place){.named = access};
        struct place *place = &places[count - 1];
        if (knowledge_of(access) > knowledge_of(place->named))
            place->named = access;
        place->reader = add_thread(place->reader, access->tid);
        if (access->writes)
            place->writer = add_thread(place->writer, access->tid);
        place->samples += access->samples;
    }
    return count;
}

static bool disturbs(const struct place *a, const struct place *b)
{
    return a->writer && (a->writer != b->reader || a->writer == PCS_UNKNOWN);
}

static bool are_in_conflict(const struct place *below, const struct place *above)
{
    return below->named->group != above->named->group &&
           below->named->offset + below->named->size <= above->named->offset &&
           (disturbs(below, above) || disturbs(above, below));
}

/* Where its object begins, from the line's start. If an array was indexed, no later than this. */
static int64_t start_of(const struct pcs_cacheline_access *access)
{
    return (int64_t)access->offset - access->object.offset;
}

static bool are_two_objects(const struct pcs_cacheline_access *a,
                            const struct pcs_cacheline_access *b)
{
    if (a->object.is_indexed && b->object.is_indexed)
        return a->object.offset > b->object.offset; /* the end of one, the start of the next */
    return (!a->object.is_indexed && start_of(a) > start_of(b)) ||
           (!b->object.is_indexed && start_of(b) > start_of(a));
}

static enum pcs_neighbours kind_of(const struct pcs_cacheline_access *a,
                                   const struct pcs_cacheline_access *b)
{
    const struct pcs_accessed_object *x = &a->object, *y = &b->object;
    if (x->symbol && y->symbol && x->symbol != y->symbol)
        return PCS_NEIGHBOURS_VARIABLES;
    if (x->alloc_size && y->alloc_size && y->alloc_offset < b->offset - a->offset)
        return PCS_NEIGHBOURS_BLOCKS;
    if (x->type && x->type == y->type) {
        if (are_two_objects(a, b))
            return x->is_scalar || x->is_library ? PCS_NEIGHBOURS_ELEMENTS : PCS_NEIGHBOURS_OBJECTS;
        if (x->offset != y->offset && x->member != y->member)
            return PCS_NEIGHBOURS_FIELDS;
        return PCS_NEIGHBOURS_ELEMENTS;
    }
    bool is_same_code = a->function_srcline && a->function_srcline == b->function_srcline;
    return is_same_code && a->size == b->size ? PCS_NEIGHBOURS_ELEMENTS : PCS_NEIGHBOURS_UNKNOWN;
}

struct pcs_remedy pcs_remedy_for(const struct pcs_cacheline *line)
{
    struct pcs_remedy remedy = {0};
    struct place places[PCS_LONGEST_CACHELINE];
    uint64_t busiest[PCS_NEIGHBOURS_KINDS] = {0};
    const size_t count = list_places(line, places);
    for (size_t above = 0, first = 0; above < count; above++) {
        remedy.language = remedy.language ? remedy.language : places[above].named->language;
        bool breaks = false;
        for (size_t below = 0; below < above; below++) {
            if (!are_in_conflict(&places[below], &places[above]))
                continue;
            struct pcs_conflict conflict = {places[below].named, places[above].named};
            enum pcs_neighbours kind = kind_of(conflict.below, conflict.above);
            uint64_t samples = PCS_MIN(places[below].samples, places[above].samples);
            if (samples > busiest[kind]) {
                busiest[kind] = samples;
                remedy.conflicts[kind] = conflict;
            }
            breaks |= below >= first &&
                      (kind == PCS_NEIGHBOURS_FIELDS || kind == PCS_NEIGHBOURS_VARIABLES);
        }
        if (breaks) {
            remedy.breaks[remedy.break_count++] = places[above].named;
            first = above;
        }
    }
    return remedy;
}

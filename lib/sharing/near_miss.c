#include "sharing/near_miss.h"

#include "sharing/verdict.h"

enum {
    MALLOC_ALIGNMENT = 16,
    LEAST_SIGHTINGS = 5,
    MOST_NEAR_MISSES = 8,
};

/* The first or last access of a line that is one thread's alone, among those that it often makes.
 */
static const struct pcs_cacheline_access *edge_of(const struct pcs_cacheline *line, bool is_last)
{
    if (line->threads != 1 || line->memory != PCS_MEMORY_HEAP || line->finding)
        return NULL;
    const struct pcs_cacheline_access *edge = NULL;
    for (size_t i = 0; i < line->access_count && (is_last || !edge); i++)
        if (line->accesses[i].size && pcs_sightings_of(&line->accesses[i]) >= LEAST_SIGHTINGS)
            edge = &line->accesses[i];
    return edge;
}

static bool is_aligned(const struct pcs_accessed_object *object, uint32_t line_size)
{
    return object->align >= line_size || (object->allocator && strstr(object->allocator, "align"));
}

static bool are_of_one_array(const struct pcs_cacheline_access *a,
                             const struct pcs_cacheline_access *b)
{
    if (a->object.alloc != b->object.alloc)
        return false;
    return a->object.type ? a->object.type == b->object.type
                          : a->function && a->function == b->function;
}

/* Some shift by a multiple of the allocator's alignment puts the two on one line. */
static bool are_within_reach(const struct pcs_cacheline_access *below,
                             const struct pcs_cacheline_access *above)
{
    return above->offset / MALLOC_ALIGNMENT < (below->offset + below->size - 1) / MALLOC_ALIGNMENT;
}

void pcs_find_near_misses(const struct pcs_evidence *evidence, const struct pcs_cacheline *lines,
                          const uint32_t *order, uint32_t count, struct pcs_arena *arena,
                          struct pcs_findings *findings)
{
    struct pcs_near_miss *found = pcs_arena_alloc(arena, MOST_NEAR_MISSES * sizeof *found);
    findings->near_misses = found;
    for (uint32_t i = 0; i < count && findings->near_miss_count < MOST_NEAR_MISSES; i++) {
        const struct pcs_cacheline_access *below = edge_of(&lines[order[i]], true), *above;
        if (!below)
            continue;
        struct pcs_cacheline_key next = *pcs_line_key(evidence, order[i]);
        next.position += next.size;
        above = edge_of(&lines[pcs_set_find(&evidence->keys, &next)], false);
        bool is_new = above && above->tid != below->tid && (below->writes || above->writes) &&
                      !is_aligned(&below->object, next.size) && are_of_one_array(below, above) &&
                      are_within_reach(below, above);
        for (size_t j = 0; j < findings->near_miss_count; j++)
            is_new &= found[j].below->function_srcline != below->function_srcline;
        if (is_new)
            found[findings->near_miss_count++] =
                (struct pcs_near_miss){&lines[order[i]], below, above};
    }
}

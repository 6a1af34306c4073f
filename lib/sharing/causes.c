#include "sharing/causes.h"

#include "base/buckets.h"
#include "base/map.h"
#include "sharing/interleaving.h"

enum {
    LEAST_POOLED_MEETINGS = 5,
    WELL_SAMPLED = 8,
};

/* Some code's use of some kind of object. Equal names are the same pointer. */
struct use {
    const char *function, *srcline;
    const char *type, *alloc;
    const char *name; /* of the variable, or else the field; a variable's fields hold indexes */
    uint32_t bytes;   /* the offset and size in the line, or 0 for any */
    uint32_t sharing;
};

/* Disjoint sets of lines: those with a use in common are in one. */
struct partition {
    uint32_t *parents;
    struct pcs_set uses;
    PCS_VEC(uint32_t) first_lines; /* by use */
};

struct finder {
    const struct pcs_judged *lines;
    uint32_t count;
    struct pcs_arena *arena;
    const struct pcs_judged **witnesses; /* by line: itself or its pool, if that is contended */
};

static struct partition new_partition(uint32_t count)
{
    struct partition partition = {.parents = pcs_alloc((size_t)count + 1, sizeof(uint32_t)),
                                  .uses.key_size = sizeof(struct use)};
    for (uint32_t i = 0; i < count; i++)
        partition.parents[i] = i;
    return partition;
}

static void free_partition(struct partition *partition)
{
    free(partition->parents);
    pcs_set_free(&partition->uses);
    PCS_VEC_FREE(&partition->first_lines);
}

static uint32_t root_of(const void *context, size_t item)
{
    uint32_t *parents = ((const struct partition *)context)->parents, line = (uint32_t)item;
    while (parents[line] != line)
        line = parents[line] = parents[parents[line]];
    return line;
}

static void add_use(struct partition *partition, uint32_t line, struct use use)
{
    uint32_t id = pcs_set_add(&partition->uses, &use);
    if (id > partition->first_lines.count)
        PCS_VEC_PUSH(&partition->first_lines, line);
    uint32_t a = root_of(partition, line);
    uint32_t b = root_of(partition, partition->first_lines.items[id - 1]);
    partition->parents[PCS_MAX(a, b)] = PCS_MIN(a, b);
}

/* Code without a name tells nothing of a cause, so the line's own address stands in. */
static struct use use_of(const struct pcs_cacheline *line,
                         const struct pcs_cacheline_access *access)
{
    const struct pcs_accessed_object *object = &access->object;
    return (struct use){.function = access->function ? access->function : line->id,
                        .srcline = access->function_srcline,
                        .type = object->type,
                        .name = object->symbol ? object->symbol : access->field,
                        .alloc = object->alloc};
}

static struct use placed_use_of(const struct pcs_cacheline *line,
                                const struct pcs_cacheline_access *access)
{
    struct use use = use_of(line, access);
    use.bytes = 1 + access->offset + access->size * PCS_LONGEST_CACHELINE;
    return use;
}

static bool is_contended(const struct pcs_cacheline *line)
{
    return line->sharing == PCS_SHARING_FALSE || line->sharing == PCS_SHARING_TRUE;
}

static bool is_pooled(const struct pcs_cacheline *line)
{
    return line->sharing == PCS_SHARING_UNKNOWN || is_contended(line);
}

/* A second thread would have been seen on it. */
static bool is_well_known(const struct pcs_cacheline *line)
{
    uint64_t samples = 0, bursts = 0;
    for (size_t i = 0; i < line->access_count; i++) {
        samples += line->accesses[i].samples - line->accesses[i].watched;
        bursts += line->accesses[i].bursts[PCS_HIT_WATCHPOINT];
    }
    return bursts || samples >= WELL_SAMPLED;
}

/* By pool: its well-known lines that several threads use, less those like them that one does. */
static int64_t *count_shared_lines(const struct finder *finder, const struct partition *pools)
{
    int64_t *balances = pcs_alloc((size_t)finder->count + 1, sizeof *balances);
    for (uint32_t i = 0; i < finder->count; i++) {
        const struct pcs_cacheline *line = finder->lines[i].line;
        if (!is_well_known(line))
            continue;
        struct use use = placed_use_of(line, pcs_chief_access(line));
        uint32_t id = pcs_set_find(&pools->uses, &use);
        if (id && pools->first_lines.items)
            balances[root_of(pools, pools->first_lines.items[id - 1])] +=
                is_pooled(line) && line->threads > 1 ? 1 : -1;
    }
    return balances;
}

static void judge_pool(struct finder *finder, const uint32_t *ids, size_t count, bool is_all_shared)
{
    double meetings = 0;
    for (size_t i = 0; i < count; i++)
        meetings += pcs_meetings_of(&finder->lines[ids[i]]);
    if (count < 2 || meetings < LEAST_POOLED_MEETINGS)
        return;
    struct pcs_judged *pool = pcs_arena_alloc(finder->arena, sizeof *pool);
    *pool = pcs_overlay(finder->lines, ids, count, finder->arena);
    for (size_t i = 0; i < count && is_contended(pool->line); i++) {
        struct pcs_cacheline *line = finder->lines[ids[i]].line;
        if (line->sharing == PCS_SHARING_UNKNOWN && pcs_meetings_of(&finder->lines[ids[i]]) > 0)
            line->sharing = pool->line->sharing;
        if (line->sharing == pool->line->sharing ||
            (line->sharing == PCS_SHARING_UNKNOWN && is_all_shared))
            finder->witnesses[ids[i]] = pool;
    }
}

/* Lines that the same code uses at the same offsets have one layout, and are judged as one. */
static void judge_pools(struct finder *finder)
{
    struct partition pools = new_partition(finder->count);
    for (uint32_t i = 0; i < finder->count; i++) {
        const struct pcs_cacheline *line = finder->lines[i].line;
        if (is_contended(line))
            finder->witnesses[i] = &finder->lines[i];
        for (size_t j = 0; is_pooled(line) && j < line->access_count; j++)
            add_use(&pools, i, placed_use_of(line, &line->accesses[j]));
    }
    int64_t *balances = count_shared_lines(finder, &pools);
    struct pcs_buckets members = pcs_buckets_fill(finder->count, finder->count, root_of, &pools);
    for (uint32_t i = 0; i < finder->count; i++)
        judge_pool(finder, members.items + members.starts[i],
                   members.starts[i + 1] - members.starts[i], balances[i] > 0);
    pcs_buckets_free(&members);
    free(balances);
    free_partition(&pools);
}

static uint64_t thread_of(const struct pcs_cacheline_access *access)
{
    return (uint64_t)access->pid << 32 | access->tid;
}

/* Leaves out the threads that only passed by, such as the one that allocated the memory. */
static void list_accesses(struct pcs_finding *finding, const struct pcs_cacheline *all,
                          struct pcs_arena *arena)
{
    struct pcs_map sightings = {0};
    uint64_t most = 0;
    for (size_t i = 0; i < all->access_count; i++) {
        const struct pcs_cacheline_access *access = &all->accesses[i];
        uint64_t *count = &pcs_map_add(&sightings, thread_of(access))->number;
        *count += access->is_contended ? WELL_SAMPLED + access->samples : pcs_sightings_of(access);
        most = PCS_MAX(most, *count);
    }
    const uint64_t least = most > WELL_SAMPLED ? WELL_SAMPLED : 0;
    struct pcs_cacheline_access *kept = pcs_arena_alloc(arena, all->access_count * sizeof *kept);
    finding->accesses = kept;
    for (size_t i = 0; i < all->access_count; i++)
        if (pcs_map_find(&sightings, thread_of(&all->accesses[i]))->number >= least)
            kept[finding->access_count++] = all->accesses[i];
    for (size_t i = 0; i < sightings.entries.count; i++)
        finding->threads += sightings.entries.items[i].number >= least &&
                            (uint32_t)sightings.entries.items[i].key != PCS_UNKNOWN;
    pcs_map_free(&sightings);
}

static struct pcs_finding describe(const struct finder *finder, const uint32_t *ids, size_t count)
{
    const struct pcs_judged *best = finder->witnesses[ids[0]];
    for (size_t i = 1; i < count; i++)
        if (pcs_meetings_of(finder->witnesses[ids[i]]) > pcs_meetings_of(best))
            best = finder->witnesses[ids[i]];
    struct pcs_finding finding = {
        .sharing = best->line->sharing, .line_count = count, .example = best->line};
    list_accesses(&finding,
                  count > 1 ? pcs_overlay(finder->lines, ids, count, finder->arena).line
                            : best->line,
                  finder->arena);

    /* It is named for what is written: what is only read may be anything beside that. */
    uint64_t typed = 0, placed = 0;
    for (size_t i = 0; i < best->line->access_count; i++) {
        const struct pcs_cacheline_access *access = &best->line->accesses[i];
        if (access->is_contended && access->object.type && access->writes > typed) {
            typed = access->writes;
            finding.type = access->object.type;
        }
        if (access->is_contended && access->object.alloc && access->writes > placed) {
            placed = access->writes;
            finding.alloc = access->object.alloc;
        }
    }
    return finding;
}

/* Lines of one verdict are one finding if the same code contends for the same kind of object. */
static struct partition join_causes(const struct finder *finder)
{
    struct partition causes = new_partition(finder->count);
    struct pcs_set witnesses = {.key_size = sizeof(void *)};
    for (uint32_t i = 0; i < finder->count; i++) {
        if (!finder->witnesses[i])
            continue;
        const struct pcs_cacheline *line = finder->witnesses[i]->line;
        add_use(&causes, i, (struct use){.function = (const char *)line});
        uint32_t known = witnesses.count;
        for (size_t j = 0; pcs_set_add(&witnesses, &line) > known && j < line->access_count; j++) {
            struct use use = use_of(line, &line->accesses[j]);
            use.sharing = line->sharing;
            if (line->accesses[j].is_contended)
                add_use(&causes, i, use);
        }
    }
    pcs_set_free(&witnesses);
    return causes;
}

void pcs_find_causes(const struct pcs_judged *lines, uint32_t count, struct pcs_arena *arena,
                     struct pcs_findings *findings)
{
    bool is_shared = false;
    for (uint32_t i = 0; i < count; i++)
        is_shared |= lines[i].line->threads > 1;
    if (!is_shared)
        return;
    struct finder finder = {lines, count, arena, pcs_alloc(count, sizeof(struct pcs_judged *))};
    judge_pools(&finder);
    pcs_find_interleaving(lines, count, arena, finder.witnesses);
    struct partition causes = join_causes(&finder);
    struct pcs_buckets members = pcs_buckets_fill(count, count, root_of, &causes);

    size_t most = 0;
    for (uint32_t i = 0; i < count; i++)
        most += finder.witnesses[i] && root_of(&causes, i) == i;
    findings->items = pcs_arena_alloc(arena, most * sizeof *findings->items);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *ids = members.items + members.starts[i];
        size_t size = members.starts[i + 1] - members.starts[i];
        if (!size || !finder.witnesses[i])
            continue;
        findings->items[findings->count++] = describe(&finder, ids, size);
        for (size_t j = 0; j < size; j++)
            lines[ids[j]].line->finding = (uint32_t)findings->count;
    }
    pcs_buckets_free(&members);
    free_partition(&causes);
    free(finder.witnesses);
}

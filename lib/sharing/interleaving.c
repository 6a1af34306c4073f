#include "sharing/interleaving.h"

enum {
    LEAST_LINES = 8, /* that two threads write from one source line */
    LEAST_TURNS = 3, /* along a line: one thread, another, and one more */
};

/* What stores to one kind of object from one function have in common. */
struct key {
    const char *function, *type, *name;
};

struct pattern {
    uint32_t writers[PCS_LONGEST_CACHELINE]; /* by offset: a tid, or 0 */
    bool overlaps;                           /* two threads write one offset */
    size_t shared_lines;
    PCS_VEC(uint32_t) lines;
};

static struct key key_of(const struct pcs_cacheline_access *access)
{
    const struct pcs_accessed_object *object = &access->object;
    return (struct key){access->function, object->type,
                        object->symbol ? object->symbol : access->field};
}

static bool is_store_of(const struct pcs_cacheline_access *access, const struct key *key)
{
    struct key own = key_of(access);
    return access->writes && memcmp(&own, key, sizeof own) == 0;
}

static const struct pcs_cacheline_access *busiest_store(const struct pcs_cacheline *line)
{
    const struct pcs_cacheline_access *store = NULL;
    for (size_t i = 0; i < line->access_count; i++)
        if (line->accesses[i].function && line->accesses[i].writes > (store ? store->writes : 0))
            store = &line->accesses[i];
    return store;
}

static void add_line(struct pattern *pattern, const struct pcs_cacheline *line,
                     const struct pcs_cacheline_access *store)
{
    const struct key key = key_of(store);
    bool is_shared = false;
    for (size_t i = 0; i < line->access_count; i++) {
        const struct pcs_cacheline_access *access = &line->accesses[i];
        if (!is_store_of(access, &key))
            continue;
        uint32_t *writer = &pattern->writers[access->offset];
        pattern->overlaps |= *writer && *writer != access->tid;
        *writer = access->tid;
        is_shared |=
            access->tid != store->tid && access->function_srcline == store->function_srcline;
    }
    pattern->shared_lines += is_shared && !line->one_cpu;
}

static bool is_interleaved(const struct pattern *pattern)
{
    uint32_t turns = 0, last = 0;
    for (size_t offset = 0; offset < PCS_LONGEST_CACHELINE; offset++) {
        turns += pattern->writers[offset] && pattern->writers[offset] != last;
        last = pattern->writers[offset] ? pattern->writers[offset] : last;
    }
    return !pattern->overlaps && pattern->shared_lines >= LEAST_LINES && turns >= LEAST_TURNS;
}

/* Each thread's elements are a group. */
static void condemn(const struct pcs_judged *sum, const struct key *key)
{
    struct pcs_set writers = {.key_size = sizeof(uint32_t)};
    for (size_t i = 0; i < sum->evidence.access_count; i++) {
        struct pcs_cacheline_access *access = &sum->evidence.accesses[i];
        access->is_contended = access->writes && access->function == key->function;
        access->group = access->is_contended ? pcs_set_add(&writers, &access->tid) : 0;
    }
    struct pcs_cacheline *line = sum->line;
    line->sharing = PCS_SHARING_FALSE;
    line->false_share = 1;
    line->group_count = writers.count;
    line->is_interleaved = true;
    line->mixed = line->is_striped = false;
    pcs_set_free(&writers);
}

void pcs_find_interleaving(const struct pcs_judged *lines, uint32_t count, struct pcs_arena *arena,
                           const struct pcs_judged **witnesses)
{
    struct pcs_set keys = {.key_size = sizeof(struct key)};
    PCS_VEC(struct pattern) patterns = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct pcs_cacheline_access *store = busiest_store(lines[i].line);
        if (!store)
            continue;
        const struct key key = key_of(store);
        uint32_t id = pcs_set_add(&keys, &key);
        PCS_VEC_EXTEND(&patterns, id);
        add_line(&patterns.items[id - 1], lines[i].line, store);
        if (!witnesses[i])
            PCS_VEC_PUSH(&patterns.items[id - 1].lines, i);
    }
    for (uint32_t id = 1; id <= patterns.count; id++) {
        struct pattern *pattern = &patterns.items[id - 1];
        if (pattern->lines.count >= LEAST_LINES && is_interleaved(pattern)) {
            struct pcs_judged *sum = pcs_arena_alloc(arena, sizeof *sum);
            *sum = pcs_overlay(lines, pattern->lines.items, pattern->lines.count, arena);
            condemn(sum, pcs_set_key(&keys, id));
            for (size_t i = 0; i < pattern->lines.count; i++) {
                struct pcs_cacheline *line = lines[pattern->lines.items[i]].line;
                witnesses[pattern->lines.items[i]] = sum;
                line->sharing = line->threads > 1 ? PCS_SHARING_FALSE : PCS_SHARING_UNKNOWN;
            }
        }
        PCS_VEC_FREE(&pattern->lines);
    }
    pcs_set_free(&keys);
    PCS_VEC_FREE(&patterns);
}

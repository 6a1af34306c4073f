/*
 * A name that only the base has is paired with one that only the new side has if they hold mostly
 * the same functions. Where no functions are known, the only program of each side are a pair.
 */
#include "profile/diff_rename.h"

#include "profile/diff_name.h"

enum {
    MOST_CANDIDATES = 64 /* a side; the heaviest come first */
};

/* A thread's or module's name, and what one side saw in it. */
struct holder {
    uint32_t name;
    struct pcs_map contents; /* name id to weight */
    double weight;           /* of the contents */
    bool paired;
};

struct census {
    struct pcs_map holders[PCS_DIFF_SIDES]; /* by name id */
};

static void count(struct pcs_matcher *matcher, struct pcs_map *holders, const char *name,
                  const char *content, uint64_t weight)
{
    if (!name || *name == '[')
        return;
    uint32_t id = pcs_strings_add(&matcher->names, name);
    struct pcs_map_entry *entry = pcs_map_add(holders, id);
    if (!entry->pointer)
        entry->pointer = PCS_NEW(struct holder);
    struct holder *holder = entry->pointer;
    holder->name = id;
    if (!content || *content == '[' || content[pcs_name_without_offset(content)])
        return;
    matcher->scratch.size = 0;
    pcs_stable_name(&matcher->scratch, content);
    uint32_t content_id = pcs_strings_add(&matcher->names, pcs_buffer_text(&matcher->scratch));
    pcs_map_add(&holder->contents, content_id)->number += weight;
    holder->weight += (double)weight;
}

static const char *text_of(const struct pcs_result *result, const struct pcs_row *row,
                           enum pcs_key key)
{
    int position = pcs_keys_find(&result->keys, key);
    if (position < 0 || !row->values[position].known)
        return NULL;
    const struct pcs_value *value = &row->values[position];
    if (pcs_key_type(key) == PCS_VALUE_TEXT)
        return value->text;
    return value->number ? result->sites[result->calls[value->number].site].name : NULL;
}

/* The module that a name such as "bench+0x1a40" stands in for. */
static void count_stand_in(struct pcs_matcher *matcher, struct pcs_map *holders, const char *name)
{
    size_t size = name ? pcs_name_without_offset(name) : 0;
    if (!name || !name[size])
        return;
    char *module = pcs_memdup(name, size);
    count(matcher, holders, module, NULL, 0);
    free(module);
}

static void count_row(struct pcs_matcher *matcher, enum pcs_diff_side side,
                      const struct pcs_row *row, struct census *programs, struct census *threads)
{
    static const enum pcs_key code_keys[] = {PCS_KEY_SYMBOL, PCS_KEY_CALLCHAIN, PCS_KEY_SRCLINE};
    const struct pcs_result *result = matcher->results[side];
    const char *code = NULL;
    for (size_t i = 0; i < PCS_COUNT(code_keys) && !code; i++)
        code = text_of(result, row, code_keys[i]);
    uint64_t weight = row->children.weight;

    struct pcs_map *modules = &programs->holders[side];
    count(matcher, modules, text_of(result, row, PCS_KEY_DSO), code, weight);
    count(matcher, modules, text_of(result, row, PCS_KEY_DSO_DADDR), NULL, 0);
    count(matcher, modules, row->line && !row->line->named ? row->line->mapping : NULL, NULL, 0);
    count_stand_in(matcher, modules, code);
    count(matcher, &threads->holders[side], text_of(result, row, PCS_KEY_COMM), code, weight);
    count(matcher, &threads->holders[side], text_of(result, row, PCS_KEY_ANCESTRY), code, weight);
}

/* The larger of the two shares of weight that lie in functions which both have. */
static double likeness(const struct holder *a, const struct holder *b)
{
    double in_a = 0, in_b = 0;
    for (size_t i = 0; i < a->contents.entries.count; i++) {
        const struct pcs_map_entry *own = &a->contents.entries.items[i];
        const struct pcs_map_entry *other = pcs_map_find(&b->contents, own->key);
        in_a += other ? (double)own->number : 0;
        in_b += other ? (double)other->number : 0;
    }
    return in_a > 0 && in_b > 0 ? PCS_MAX(in_a / a->weight, in_b / b->weight) : 0;
}

struct candidates {
    struct holder *items[MOST_CANDIDATES];
    size_t count;
};

static struct candidates only_in(const struct pcs_map *side, const struct pcs_map *other)
{
    struct candidates candidates = {0};
    for (size_t i = 0; i < side->entries.count && candidates.count < MOST_CANDIDATES; i++)
        if (!pcs_map_find(other, side->entries.items[i].key))
            candidates.items[candidates.count++] = side->entries.items[i].pointer;
    return candidates;
}

/* The one unpaired candidate that is no library, if there is just one. */
static struct holder *sole_program(const struct pcs_matcher *matcher,
                                   const struct candidates *candidates)
{
    struct holder *sole = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        struct holder *holder = candidates->items[i];
        const char *suffix = strstr(pcs_strings_get(&matcher->names, holder->name), ".so");
        if (holder->paired || (suffix && strchr(".", suffix[3])))
            continue;
        if (sole)
            return NULL;
        sole = holder;
    }
    return sole;
}

static void pair(struct pcs_map *renames, struct holder *old, struct holder *new)
{
    pcs_map_add(renames, old->name)->number = new->name;
    old->paired = new->paired = true;
}

static void pair_up(const struct pcs_matcher *matcher, const struct census *census,
                    struct pcs_map *renames)
{
    const struct pcs_map *base = &census->holders[PCS_DIFF_BASE];
    const struct pcs_map *now = &census->holders[PCS_DIFF_NOW];
    struct candidates gone = only_in(base, now), fresh = only_in(now, base);
    for (size_t i = 0; i < gone.count; i++) {
        struct holder *best = NULL;
        double most = 0.5;
        for (size_t j = 0; j < fresh.count; j++) {
            double alike = fresh.items[j]->paired ? 0 : likeness(gone.items[i], fresh.items[j]);
            if (alike > most) {
                most = alike;
                best = fresh.items[j];
            }
        }
        if (best)
            pair(renames, gone.items[i], best);
    }
    struct holder *old = sole_program(matcher, &gone), *new = sole_program(matcher, &fresh);
    if (old && new && (old->weight == 0 || new->weight == 0))
        pair(renames, old, new);
}

static void free_census(struct census *census)
{
    for (int side = 0; side < PCS_DIFF_SIDES; side++) {
        for (size_t i = 0; i < census->holders[side].entries.count; i++) {
            struct holder *holder = census->holders[side].entries.items[i].pointer;
            pcs_map_free(&holder->contents);
            free(holder);
        }
        pcs_map_free(&census->holders[side]);
    }
}

static void note_renames(const struct pcs_matcher *matcher, const struct pcs_map *renames,
                         const struct pcs_map *noted, const struct pcs_notes *notes)
{
    for (size_t i = 0; i < renames->entries.count; i++) {
        const struct pcs_map_entry *entry = &renames->entries.items[i];
        if (!noted || !pcs_map_find(noted, entry->key))
            pcs_note(notes, "taking '%s' in the base for '%s'",
                     pcs_strings_get(&matcher->names, (uint32_t)entry->key),
                     pcs_strings_get(&matcher->names, (uint32_t)entry->number));
    }
}

void pcs_find_renames(struct pcs_matcher *matcher, const struct pcs_notes *notes)
{
    struct census programs = {0}, threads = {0};
    for (int side = 0; side < PCS_DIFF_SIDES; side++) {
        const struct pcs_result *result = matcher->results[side];
        for (size_t table = 0; table < result->table_count; table++)
            for (size_t i = 0; i < result->tables[table].row_count; i++)
                count_row(matcher, side, &result->tables[table].rows[i], &programs, &threads);
    }
    pair_up(matcher, &programs, &matcher->programs);
    pair_up(matcher, &threads, &matcher->threads);
    note_renames(matcher, &matcher->programs, NULL, notes);
    note_renames(matcher, &matcher->threads, &matcher->programs, notes);
    free_census(&programs);
    free_census(&threads);
}

#include "profile/diff.h"

#include "profile/cost.h"
#include "profile/diff_match.h"
#include "profile/diff_noise.h"

struct owned_diff {
    struct pcs_diff diff; /* first, so that one is the other */
    struct pcs_matcher matcher;
    struct pcs_arena arena;
};

/* A row of the diff, while the rows of both sides are being summed into it. */
struct joined_row {
    struct pcs_row sides[PCS_DIFF_SIDES];
    uint32_t id;
};

/* One event of both sides, on its way to being one table. */
struct join {
    struct owned_diff *owner;
    const struct pcs_keys *keys;
    const struct pcs_table *tables[PCS_DIFF_SIDES];
    struct pcs_set identities;
    uint32_t *id_of_row[PCS_DIFF_SIDES]; /* by the index of that side's row */
    PCS_VEC(struct joined_row) rows;
};

static void *allocate(struct owned_diff *owner, size_t count, size_t item_size)
{
    return pcs_arena_alloc(&owner->arena, (count + 1) * item_size);
}

static struct joined_row *joined_row_for(struct join *join, const uint32_t *identity)
{
    uint32_t id = pcs_set_add(&join->identities, identity);
    if (id > join->rows.count) {
        struct pcs_value *values = allocate(join->owner, join->keys->count, sizeof *values);
        for (size_t i = 0; i < join->keys->count; i++)
            values[i] = pcs_matcher_value(&join->owner->matcher, join->keys->items[i], identity[i]);
        PCS_VEC_PUSH(&join->rows,
                     (struct joined_row){{{.values = values}, {.values = values}}, id});
    }
    return &join->rows.items[id - 1];
}

static void sum_rows(struct join *join, enum pcs_diff_side side)
{
    const struct pcs_table *table = join->tables[side];
    join->id_of_row[side] = pcs_alloc(table->row_count + 1, sizeof(uint32_t));
    for (size_t i = 0; i < table->row_count; i++) {
        const struct pcs_row *row = &table->rows[i];
        uint32_t identity[PCS_KEY_COUNT];
        pcs_matcher_identify(&join->owner->matcher, side, row, identity);
        struct joined_row *joined = joined_row_for(join, identity);
        join->id_of_row[side][i] = joined->id;

        /* A pool of several lines has no one verdict. */
        struct pcs_row *sum = &joined->sides[side];
        sum->line = sum->children.weight == 0 || sum->line == row->line ? row->line : NULL;
        pcs_cost_add(&sum->self, &row->self);
        pcs_cost_add(&sum->children, &row->children);
        sum->hitm += row->hitm;
        sum->stack_count += row->stack_count;
        sum->passage_count += row->passage_count;
    }
}

/* Copies the side's stacks and passages so that each joined row's lie together. */
static const struct pcs_row_stack *move_stacks(struct join *join, enum pcs_diff_side side)
{
    const struct pcs_table *table = join->tables[side];
    const uint32_t *call_of = join->owner->matcher.call_of[side];
    struct pcs_row_stack *stacks = allocate(join->owner, table->stack_count, sizeof *stacks);
    uint32_t *moved_to = pcs_alloc(table->stack_count + 1, sizeof *moved_to);
    for (size_t i = 0, used = 0; i < join->rows.count; i++) {
        struct pcs_row *row = &join->rows.items[i].sides[side];
        row->stacks = stacks + used;
        used += row->stack_count;
        row->passages = allocate(join->owner, row->passage_count, sizeof *row->passages);
        row->stack_count = row->passage_count = 0;
    }
    for (size_t i = 0; i < table->row_count; i++) {
        const struct pcs_row *from = &table->rows[i];
        struct pcs_row *to = &join->rows.items[join->id_of_row[side][i] - 1].sides[side];
        for (size_t j = 0; j < from->stack_count; j++) {
            size_t place = (size_t)(to->stacks - stacks) + to->stack_count++;
            stacks[place] =
                (struct pcs_row_stack){from->stacks[j].cost, call_of[from->stacks[j].call]};
            moved_to[&from->stacks[j] - table->stacks] = (uint32_t)place;
        }
    }
    for (size_t i = 0; i < table->row_count; i++) {
        const struct pcs_row *from = &table->rows[i];
        struct pcs_row *to = &join->rows.items[join->id_of_row[side][i] - 1].sides[side];
        for (size_t j = 0; j < from->passage_count; j++)
            ((struct pcs_passage *)to->passages)[to->passage_count++] = (struct pcs_passage){
                moved_to[from->passages[j].stack], call_of[from->passages[j].call]};
    }
    free(moved_to);
    return stacks;
}

/*
 * One stack may pass through several rows that were joined, such as f and f.part.0. It must count
 * once, at its outermost call.
 */
static void count_children_once(struct join *join, enum pcs_diff_side side)
{
    const struct pcs_table *table = join->tables[side];
    const struct pcs_call *calls = join->owner->matcher.calls.items;
    uint32_t *place_of_stack = pcs_alloc(table->stack_count + 1, sizeof(uint32_t)); /* from 1 */
    for (size_t i = 0; i < join->rows.count; i++) {
        struct pcs_row *row = &join->rows.items[i].sides[side];
        struct pcs_passage *passages = (struct pcs_passage *)row->passages;
        uint32_t kept = 0;
        row->children = (struct pcs_cost){0};
        for (size_t j = 0; j < row->passage_count; j++) {
            uint32_t *place = &place_of_stack[passages[j].stack];
            if (!*place) {
                pcs_cost_add(&row->children, &table->stacks[passages[j].stack].cost);
                passages[kept] = passages[j];
                *place = ++kept;
            } else if (calls[passages[j].call].depth < calls[passages[*place - 1].call].depth) {
                passages[*place - 1] = passages[j];
            }
        }
        row->passage_count = kept;
        for (size_t j = 0; j < kept; j++)
            place_of_stack[passages[j].stack] = 0;
    }
    free(place_of_stack);
}

/* By name, outermost first; a chain comes before those that go on from it. */
static int compare_chains(const struct pcs_matcher *matcher, uint32_t a, uint32_t b)
{
    const struct pcs_call *calls = matcher->calls.items;
    int by_length = PCS_COMPARE(calls[a].depth, calls[b].depth);
    while (calls[a].depth > calls[b].depth)
        a = calls[a].parent;
    while (calls[b].depth > calls[a].depth)
        b = calls[b].parent;
    if (a == b)
        return by_length;
    while (calls[a].parent != calls[b].parent) {
        a = calls[a].parent;
        b = calls[b].parent;
    }
    const struct pcs_site *sites = matcher->sites.items;
    return strcmp(sites[calls[a].site].name, sites[calls[b].site].name);
}

static int compare_values(const struct join *join, enum pcs_key key, const struct pcs_value *a,
                          const struct pcs_value *b)
{
    if (!a->known || !b->known)
        return PCS_COMPARE(b->known, a->known);
    if (pcs_key_type(key) == PCS_VALUE_TEXT)
        return strcmp(a->text, b->text);
    if (pcs_key_type(key) == PCS_VALUE_CHAIN)
        return compare_chains(&join->owner->matcher, a->number, b->number);
    return PCS_COMPARE(a->number, b->number);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct join *join = context;
    const struct pcs_row *a = &((const struct joined_row *)left)->sides[PCS_DIFF_NOW];
    const struct pcs_row *b = &((const struct joined_row *)right)->sides[PCS_DIFF_NOW];
    int order = PCS_COMPARE(b->children.weight, a->children.weight);
    if (order == 0)
        order = PCS_COMPARE(b->self.weight, a->self.weight);
    for (size_t i = 0; order == 0 && i < join->keys->count; i++)
        order = compare_values(join, join->keys->items[i], &a->values[i], &b->values[i]);
    return order;
}

double pcs_diff_delta(enum pcs_diff_by by, uint64_t base_weight, uint64_t base_total,
                      uint64_t weight, uint64_t total)
{
    if (by == PCS_DIFF_BY_WEIGHT)
        return base_total ? 100 * ((double)weight - (double)base_weight) / (double)base_total : 0;
    double base_share = base_total ? 100 * (double)base_weight / (double)base_total : 0;
    return (total ? 100 * (double)weight / (double)total : 0) - base_share;
}

static struct pcs_side side_of(const struct pcs_table *table, size_t row)
{
    return (struct pcs_side){pcs_evidence_of(&table->rows[row].children),
                             pcs_evidence_of(&table->total)};
}

static const struct pcs_change *judge(struct owned_diff *owner, const struct pcs_table *base,
                                      const struct pcs_table *now)
{
    /* The many rows that are too small ever to stand out must not raise the bar for the others. */
    size_t compared = 0;
    for (size_t i = 0; i < now->row_count; i++)
        compared += base->rows[i].children.samples + now->rows[i].children.samples >=
                    PCS_NOISE_LEAST_ROW_SAMPLES;

    enum pcs_diff_by by = owner->diff.by;
    struct pcs_change *changes = allocate(owner, now->row_count, sizeof *changes);
    for (size_t i = 0; i < now->row_count; i++) {
        double score = by == PCS_DIFF_BY_SHARE
                           ? pcs_noise_share_score(side_of(base, i), side_of(now, i))
                           : pcs_noise_weight_score(side_of(base, i), side_of(now, i));
        changes[i].delta = pcs_diff_delta(by, base->rows[i].children.weight, base->total.weight,
                                          now->rows[i].children.weight, now->total.weight);
        changes[i].significant = pcs_noise_exceeded(score, compared);
    }
    return changes;
}

/* The two tables start as copies of their sides', and are given the joined rows. */
static void join_tables(struct owned_diff *owner, struct pcs_table *base, struct pcs_table *now)
{
    struct pcs_table *tables[] = {[PCS_DIFF_BASE] = base, [PCS_DIFF_NOW] = now};
    const struct pcs_keys *keys = &owner->diff.result.keys;
    struct join join = {
        .owner = owner,
        .keys = keys,
        .tables = {[PCS_DIFF_BASE] = base, [PCS_DIFF_NOW] = now},
        .identities.key_size = keys->count * sizeof(uint32_t),
    };
    for (int side = 0; side < PCS_DIFF_SIDES; side++)
        sum_rows(&join, side);
    for (int side = 0; side < PCS_DIFF_SIDES && owner->diff.result.has_stacks; side++) {
        tables[side]->stacks = move_stacks(&join, side);
        if (owner->diff.result.has_children)
            count_children_once(&join, side);
    }
    if (join.rows.count)
        qsort_r(join.rows.items, join.rows.count, sizeof *join.rows.items, compare_rows, &join);

    for (int side = 0; side < PCS_DIFF_SIDES; side++) {
        struct pcs_row *rows = allocate(owner, join.rows.count, sizeof *rows);
        for (size_t i = 0; i < join.rows.count; i++)
            rows[i] = join.rows.items[i].sides[side];
        tables[side]->rows = rows;
        tables[side]->row_count = join.rows.count;
        free(join.id_of_row[side]);
    }
    pcs_set_free(&join.identities);
    PCS_VEC_FREE(&join.rows);
}

/* Events compare if they have one name and count the same thing. */
static const struct pcs_table *counterpart(const struct pcs_result *result,
                                           const struct pcs_table *table)
{
    for (size_t i = 0; i < result->table_count; i++) {
        const struct pcs_table *other = &result->tables[i];
        bool both_sampled = other->row_count && table->row_count;
        if (strcmp(other->name, table->name) == 0 && strcmp(other->unit, table->unit) == 0 &&
            (!both_sampled || other->weighted == table->weighted))
            return other;
    }
    return NULL;
}

static const char *list_events(struct pcs_buffer *out, const struct pcs_result *result)
{
    for (size_t i = 0; i < result->table_count; i++)
        pcs_buffer_printf(out, "%s%s (%s)", i ? ", " : "", result->tables[i].name,
                          result->tables[i].weighted ? "weighted" : result->tables[i].unit);
    return result->table_count ? pcs_buffer_text(out) : "none";
}

static bool have_common_event(const struct pcs_result *base, const struct pcs_result *now,
                              struct pcs_error *error)
{
    for (size_t i = 0; i < now->table_count; i++)
        if (counterpart(base, &now->tables[i]))
            return true;
    struct pcs_buffer old = {0}, new = {0};
    pcs_error_set(error,
                  "the events do not compare: the base has %s and the new profile has %s; record "
                  "both with the same -e",
                  list_events(&old, base), list_events(&new, now));
    pcs_buffer_free(&old);
    pcs_buffer_free(&new);
    return false;
}

static size_t note_unmatched(const struct pcs_result *side, const char *side_name,
                             const struct pcs_result *other, const struct pcs_notes *notes)
{
    size_t count = 0;
    for (size_t i = 0; i < side->table_count; i++) {
        if (side->tables[i].row_count == 0 || counterpart(other, &side->tables[i]))
            continue;
        pcs_note(notes, "%s is left out, since only the %s has it", side->tables[i].name,
                 side_name);
        count++;
    }
    return count;
}

struct pcs_diff *pcs_diff_new(const struct pcs_result *base, const struct pcs_result *now,
                              enum pcs_diff_by by, const struct pcs_notes *notes,
                              struct pcs_error *error)
{
    if (!have_common_event(base, now, error))
        return NULL;
    struct owned_diff *owner = PCS_NEW(struct owned_diff);
    struct pcs_table *tables = allocate(owner, now->table_count, sizeof *tables);
    struct pcs_baseline *baselines = allocate(owner, now->table_count, sizeof *baselines);
    owner->diff = (struct pcs_diff){.by = by, .result = *now, .baselines = baselines};
    owner->diff.unmatched_events = note_unmatched(base, "base", now, notes);
    owner->diff.unmatched_events += note_unmatched(now, "new profile", base, notes);
    pcs_matcher_init(&owner->matcher, base, now, notes);

    struct pcs_result *result = &owner->diff.result;
    result->complete &= base->complete;
    result->lost += base->lost;
    result->throttled += base->throttled;
    result->sites = owner->matcher.sites.items;
    result->site_count = (uint32_t)owner->matcher.sites.count;
    result->calls = owner->matcher.calls.items;
    result->call_count = (uint32_t)owner->matcher.calls.count;
    result->tables = tables;
    result->table_count = 0;
    for (size_t i = 0; i < now->table_count; i++) {
        const struct pcs_table *base_table = counterpart(base, &now->tables[i]);
        if (!base_table)
            continue;
        struct pcs_baseline *baseline = &baselines[result->table_count];
        struct pcs_table *table = &tables[result->table_count++];
        baseline->table = *base_table;
        *table = now->tables[i];
        join_tables(owner, &baseline->table, table);
        baseline->changes = judge(owner, &baseline->table, table);
    }
    return &owner->diff;
}

void pcs_diff_free(struct pcs_diff *diff)
{
    struct owned_diff *owner = (struct owned_diff *)diff;
    if (!owner)
        return;
    pcs_matcher_free(&owner->matcher);
    pcs_arena_free(&owner->arena);
    free(owner);
}

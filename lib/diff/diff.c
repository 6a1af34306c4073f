#include "diff/diff.h"

#include "diff/join.h"
#include "diff/pace.h"
#include "diff/pairs.h"
#include "diff/shifts.h"

struct owned_diff {
    struct pcs_diff diff; /* first, so that one is the other */
    struct pcs_matcher matcher;
    struct pcs_arena arena;
};

static void *allocate(struct owned_diff *owner, size_t count, size_t item_size)
{
    return pcs_arena_alloc(&owner->arena, (count + 1) * item_size);
}

static void judge(struct owned_diff *owner, struct pcs_baseline *baseline,
                  const struct pcs_table *now)
{
    const struct pcs_table *tables[] = {[PCS_DIFF_BASE] = &baseline->table, [PCS_DIFF_NOW] = now};
    struct pcs_noise_test *test = &baseline->test;
    for (int side = 0; side < PCS_DIFF_SIDES; side++) {
        /* A sum of an unknown number of runs can only be compared with the other side's sum. */
        static const uint32_t one_run[PCS_BATCHES] = {1};
        pcs_noise_count_runs(test, side,
                             owner->diff.result.runs_unstated ? one_run : tables[side]->runs);
        for (size_t i = 0; i < tables[side]->stack_count; i++)
            pcs_amounts_add_stack(&test->total, side, &tables[side]->stacks[i]);
    }
    if (now->role == PCS_ROLE_CLOCK)
        pcs_pace_fit(test, &owner->diff.sides[PCS_DIFF_BASE]->speeds,
                     &owner->diff.sides[PCS_DIFF_NOW]->speeds);
    test->by = PCS_DIFF_BY_WEIGHT;
    baseline->total = pcs_noise_judge(test, &test->total);
    test->by = owner->diff.by;
    if (test->by == PCS_DIFF_BY_WEIGHT) {
        test->total_rise = baseline->total.significant ? baseline->total.delta : 0;
        baseline->most_rise = baseline->total.delta + baseline->total.margin;
    }

    /* The many rows that are too small ever to stand out must not raise the bar for the others. */
    for (size_t i = 0; i < now->row_count; i++)
        test->rows += baseline->table.rows[i].children.samples + now->rows[i].children.samples >=
                      PCS_NOISE_LEAST_ROW_SAMPLES;
    if (now->row_count)
        pcs_find_shifts(&owner->matcher, &owner->arena, baseline, now);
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

/* Each event takes several passes over the whole call tree. */
static bool check_size(const struct pcs_result *result, struct pcs_error *error)
{
    enum {
        MOST_EVENTS = 4096,
        MOST_VISITS = 1 << 28,
    };
    return (result->table_count <= MOST_EVENTS &&
            (uint64_t)result->table_count * result->call_count <= MOST_VISITS) ||
           PCS_FAIL(error, "%zu events are too many to compare at once; choose one with --event",
                    result->table_count);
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
    if (!check_size(base, error) || !check_size(now, error) || !have_common_event(base, now, error))
        return NULL;
    struct owned_diff *owner = PCS_NEW(struct owned_diff);
    struct pcs_table *tables = allocate(owner, now->table_count, sizeof *tables);
    struct pcs_baseline *baselines = allocate(owner, now->table_count, sizeof *baselines);
    owner->diff =
        (struct pcs_diff){.by = by, .result = *now, .sides = {base, now}, .baselines = baselines};
    owner->diff.unmatched_events = note_unmatched(base, "base", now, notes);
    owner->diff.unmatched_events += note_unmatched(now, "new profile", base, notes);
    pcs_matcher_init(&owner->matcher, base, now, notes);
    pcs_pair_functions(&owner->matcher);
    pcs_matcher_translate(&owner->matcher);
    owner->diff.unmatched = owner->matcher.unmatched;
    owner->diff.guessed = owner->matcher.guessed;

    struct pcs_result *result = &owner->diff.result;
    result->runs_unstated |= base->runs_unstated;
    result->complete &= base->complete;
    result->lost += base->lost;
    result->unsampled += base->unsampled;
    result->doubtful += base->doubtful;
    result->unsampled_cause = PCS_MAX(result->unsampled_cause, base->unsampled_cause);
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
        pcs_join_tables(&owner->matcher, &owner->arena, &baseline->table, table);
        judge(owner, baseline, table);
    }
    if (owner->matcher.pooled_name)
        pcs_note(notes,
                 "some functions that share a name, such as '%s', are compared together, since "
                 "their offsets differ and no source file tells them apart",
                 owner->matcher.pooled_name);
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

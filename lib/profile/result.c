/* Puts a profile's rows in order and lays them out as a result. */
#include "base/buckets.h"
#include "profile/annotator.h"
#include "profile/cost.h"
#include "profile/layouts.h"
#include "profile/rows.h"
#include "profile/state.h"
#include "sharing/summary.h"

struct owned_result {
    struct pcs_result result; /* first, so that a result converts to its owner */
    struct pcs_strings strings;
    struct pcs_arena arena;
};

/* A row, with the start of its sort key at hand. */
struct ranked_row {
    uint64_t inclusive, own;
    uint32_t table, first_rank;
    uint32_t id;
};

struct builder {
    const struct pcs_profile *profile;
    const struct pcs_keys *keys;
    struct pcs_store *store;
    bool may_empty_store; /* each part goes once it is used, which makes room for the result */
    struct owned_result *owner;
    struct pcs_labels labels;
    struct pcs_row_sums sums;

    uint32_t *event_tables;
    struct pcs_table *tables;
    const struct pcs_cacheline *cachelines; /* by the store's ids, as is the next */
    uint32_t *cacheline_ranks;
    const struct pcs_layout **layouts; /* by row id, with the key type */
    struct pcs_row *rows;              /* of all tables, in order */
    uint32_t *row_places;              /* by row id: its index in `rows` */
    uint32_t *stack_places;            /* by stack id: its index in its table's stacks */
};

static void *allocate(struct builder *builder, size_t count, size_t size)
{
    return pcs_arena_alloc(&builder->owner->arena, count * size);
}

/* A count that has faded below one, but is still kept, shows as one. */
static uint64_t whole_count(const struct builder *builder, uint64_t count)
{
    if (!builder->profile->options.fades || !count)
        return count;
    return PCS_MAX(pcs_round((double)count / PCS_FADING_UNIT), 1);
}

static struct pcs_cost whole_cost(const struct builder *builder, const struct pcs_cost *cost)
{
    return (struct pcs_cost){
        .samples = whole_count(builder, cost->samples),
        .period = whole_count(builder, cost->period),
        .weight = whole_count(builder, cost->weight),
        .squares =
            builder->profile->options.fades ? cost->squares / PCS_FADING_UNIT : cost->squares,
    };
}

static void make_tables(struct builder *builder)
{
    const struct pcs_profile_events *events = &builder->profile->events;
    struct pcs_result *result = &builder->owner->result;
    builder->event_tables = pcs_profile_events_tables(events, &result->table_count);
    result->tables = builder->tables =
        allocate(builder, result->table_count, sizeof *builder->tables);
    bool wall = pcs_profile_events_want_wall(events);
    for (uint32_t id = 1; id <= events->keys.count; id++) {
        const struct pcs_profile_event *event = &events->list.items[id];
        if (!builder->event_tables[id])
            continue;
        struct pcs_table *table = &builder->tables[builder->event_tables[id] - 1];
        table->name = wall ? "wall"
                           : pcs_strings_get(&builder->owner->strings,
                                             pcs_label(&builder->labels, event->name));
        table->unit =
            pcs_strings_get(&builder->owner->strings, pcs_label(&builder->labels, event->unit));
        table->role = wall ? PCS_ROLE_COUNTER : event->role;
        table->weighted |= event->weighted;
        if (event->role == PCS_ROLE_OFF_CPU && builder->profile->findings.dict)
            table->stalls = pcs_stalls_of(&builder->profile->findings, builder->profile->recordings,
                                          &builder->owner->strings, &builder->owner->arena);
        table->lacks |= event->lacks;
        for (size_t batch = 0; batch < PCS_BATCHES; batch++)
            table->runs[batch] = PCS_MAX(table->runs[batch], event->runs[batch]);
    }
}

/* Values from a later version count as unstated. */
static void count_origin(struct pcs_table *table, const struct pcs_detail *detail, uint64_t samples)
{
    table->origins[PCS_MIN(detail->origin, PCS_ORIGIN_UNSTATED)] += samples;
    if (detail->origin == PCS_ORIGIN_NONE)
        table->no_address[detail->no_address < PCS_NO_ADDRESS_COUNT ? detail->no_address : 0] +=
            samples;
}

static void count_untyped(struct pcs_table *table, const struct pcs_sample *sample,
                          uint64_t samples)
{
    const uint32_t why = sample->no_address < PCS_NO_ADDRESS_COUNT ? sample->no_address : 0;
    const bool has_instruction =
        sample->no_type || sample->origin != PCS_ORIGIN_NONE || why == PCS_NO_ADDRESS_OVERWRITTEN;
    if (sample->type || sample->field)
        table->only_type += sample->field ? 0 : samples;
    else if (has_instruction)
        table->no_type[sample->no_type < PCS_NO_TYPE_COUNT ? sample->no_type : 0] += samples;
    else
        table->no_instruction[why] += samples;
}

static void count_stack_end(struct pcs_table *table, uint32_t end, uint64_t samples)
{
    if (end == PCS_STACK_MISSING)
        table->missing_stacks += samples;
    else if (end != PCS_STACK_UNSTATED && end != PCS_STACK_WHOLE)
        table->cut_stacks += samples;
}

/* Counts what the samples lack, for the notes under a table. */
static void count_shortfalls(struct builder *builder)
{
    const struct pcs_store *store = builder->store;
    const uint32_t stack_count = store->dict->tables[PCS_KIND_STACK].count;
    const bool has_types = pcs_keys_have(builder->keys, PCS_KEY_OF_TYPES);
    uint8_t *ends = pcs_alloc(stack_count, sizeof *ends);
    for (pcs_stack_id id = 0; id < stack_count; id++)
        ends[id] = id < PCS_FIRST_STACK ? id : ends[pcs_dict_stack(store->dict, id)->parent];
    for (size_t i = 0; i < store->cells.count; i++) {
        const struct pcs_cell *cell = &store->cells.items[i];
        if (!builder->event_tables[cell->key.event])
            continue;
        struct pcs_table *table = &builder->tables[builder->event_tables[cell->key.event] - 1];
        count_stack_end(table, ends[cell->key.callers], cell->cost.samples);
        if (pcs_store_detail(store, cell->key.detail)->estimated)
            table->estimated = pcs_saturating_add(table->estimated, cell->cost.weight);
        if (store->plan.keep & PCS_KEEP_ORIGIN)
            count_origin(table, pcs_store_detail(store, cell->key.detail), cell->cost.samples);
        if (has_types) {
            const struct pcs_sample sample = pcs_store_sample(store, cell);
            count_untyped(table, &sample, cell->cost.samples);
        }
    }
    free(ends);

    for (size_t i = 0; i < builder->owner->result.table_count; i++) {
        struct pcs_table *table = &builder->tables[i];
        table->estimated = whole_count(builder, table->estimated);
        table->cut_stacks = whole_count(builder, table->cut_stacks);
        table->missing_stacks = whole_count(builder, table->missing_stacks);
        for (size_t origin = 0; origin < PCS_COUNT(table->origins); origin++)
            table->origins[origin] = whole_count(builder, table->origins[origin]);
        for (size_t reason = 0; reason < PCS_COUNT(table->no_address); reason++) {
            table->no_address[reason] = whole_count(builder, table->no_address[reason]);
            table->no_instruction[reason] = whole_count(builder, table->no_instruction[reason]);
        }
        for (size_t reason = 0; reason < PCS_COUNT(table->no_type); reason++)
            table->no_type[reason] = whole_count(builder, table->no_type[reason]);
        table->only_type = whole_count(builder, table->only_type);
    }
}

/* The row's table, and then its values. */
static const uint32_t *row_key(const struct builder *builder, uint32_t row)
{
    return pcs_set_key(&builder->sums.keys, row);
}

static void summarize_cachelines(struct builder *builder)
{
    const struct pcs_evidence *evidence = &builder->store->evidence;
    builder->cacheline_ranks = pcs_alloc((size_t)evidence->keys.count + 1, sizeof(uint32_t));
    builder->cachelines =
        pcs_summarize_cachelines(evidence, &builder->labels, &builder->owner->arena,
                                 builder->cacheline_ranks, &builder->owner->result.findings);
    struct pcs_blindness *blindness = &builder->owner->result.findings.blindness;
    blindness->is_undecoded = builder->profile->limits.is_undecoded;
    blindness->longer_line = builder->profile->limits.longer_line;
}

static int compare_findings(const void *left, const void *right)
{
    const struct pcs_weighed_finding *a = left, *b = right;
    return a->weight != b->weight ? PCS_COMPARE(b->weight, a->weight)
                                  : PCS_COMPARE(a->finding, b->finding);
}

static void weigh_findings(struct builder *builder, struct pcs_table *table)
{
    const struct pcs_findings *findings = &builder->owner->result.findings;
    struct pcs_weighed_finding *weighed = allocate(builder, findings->count, sizeof *weighed);
    bool has_timer =
        table->role == PCS_ROLE_CLOCK || pcs_profile_events_want_wall(&builder->profile->events);
    for (size_t i = 0; i < findings->count; i++) {
        uint64_t indirect = has_timer ? pcs_round(findings->items[i].indirect) : 0;
        weighed[i] = (struct pcs_weighed_finding){&findings->items[i], indirect, indirect};
    }
    for (const struct pcs_row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->cacheline && row->cacheline->finding) {
            uint64_t *weight = &weighed[row->cacheline->finding - 1].weight;
            *weight = pcs_saturating_add(*weight, row->self.weight);
        }
    }
    qsort(weighed, findings->count, sizeof *weighed, compare_findings);
    table->findings = weighed;
    table->finding_count = findings->count;
}

static uint32_t rank_of(const struct builder *builder, uint32_t row, size_t position)
{
    enum pcs_key key = builder->keys->items[position];
    uint32_t value = row_key(builder, row)[position + 1];
    if (!value)
        return UINT32_MAX;
    if (key == PCS_KEY_DCACHELINE)
        return builder->cacheline_ranks[value];
    if (pcs_key_names_code(key))
        return builder->labels.code_ranks[value];
    switch (pcs_key_type(key)) {
    case PCS_VALUE_TEXT:
        return builder->labels.label_ranks[value];
    case PCS_VALUE_CHAIN:
        return builder->labels.call_ranks[value];
    default:
        return value - 1;
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct builder *builder = context;
    const struct ranked_row *a = left, *b = right;
    if (a->table != b->table)
        return PCS_COMPARE(a->table, b->table);
    if (a->inclusive != b->inclusive)
        return PCS_COMPARE(b->inclusive, a->inclusive);
    if (a->own != b->own)
        return PCS_COMPARE(b->own, a->own);
    uint32_t rank_a = a->first_rank, rank_b = b->first_rank;
    for (size_t position = 1; rank_a == rank_b && position < builder->keys->count; position++) {
        rank_a = rank_of(builder, a->id, position);
        rank_b = rank_of(builder, b->id, position);
    }
    return PCS_COMPARE(rank_a, rank_b);
}

static void fill_row(struct builder *builder, uint32_t id, struct pcs_row *row,
                     struct pcs_value *values)
{
    const struct pcs_row_sum *sum = &builder->sums.sums.items[id];
    row->self = whole_cost(builder, &sum->self);
    row->children = whole_cost(builder, &sum->children);
    row->hitm = whole_count(builder, sum->hitm);
    if (sum->timed_samples)
        row->latency = (double)sum->timed_weight / (double)sum->timed_samples;
    row->values = values;
    row->layout = builder->layouts ? builder->layouts[id] : NULL;
    for (size_t position = 0; position < builder->keys->count; position++) {
        enum pcs_key key = builder->keys->items[position];
        uint32_t value = row_key(builder, id)[position + 1];
        if (!value)
            continue;
        values[position].known = true;
        if (key == PCS_KEY_DCACHELINE) {
            row->cacheline = &builder->cachelines[value];
            values[position].text = row->cacheline->label;
        } else if (pcs_key_names_code(key)) {
            values[position].code = pcs_codes_get(&builder->labels.codes, value);
            values[position].text = values[position].code->name;
        } else if (pcs_key_type(key) == PCS_VALUE_TEXT) {
            values[position].text = pcs_label_get(&builder->labels, value);
        } else {
            uint64_t unit = key == PCS_KEY_TIME ? builder->profile->options.quantum : 1;
            values[position].number = rank_of(builder, id, position) * unit;
        }
    }
}

static void lay_out_rows(struct builder *builder)
{
    const uint32_t count = builder->sums.keys.count;
    struct ranked_row *order = pcs_alloc((size_t)count + 1, sizeof *order);
    for (uint32_t id = 1; id <= count; id++)
        order[id - 1] = (struct ranked_row){
            .inclusive = whole_count(builder, builder->sums.sums.items[id].children.weight),
            .own = whole_count(builder, builder->sums.sums.items[id].self.weight),
            .table = row_key(builder, id)[0],
            .first_rank = builder->keys->count ? rank_of(builder, id, 0) : 0,
            .id = id,
        };
    qsort_r(order, count, sizeof *order, compare_rows, builder);

    builder->rows = allocate(builder, count, sizeof *builder->rows);
    builder->row_places = pcs_alloc((size_t)count + 1, sizeof *builder->row_places);
    struct pcs_value *values = allocate(builder, count, builder->keys->count * sizeof *values);
    for (uint32_t place = 0; place < count; place++) {
        struct pcs_row *row = &builder->rows[place];
        struct pcs_table *table = &builder->tables[order[place].table - 1];
        builder->row_places[order[place].id] = place;
        fill_row(builder, order[place].id, row, values + place * builder->keys->count);
        pcs_cost_add(&table->total, &row->self);
        if (table->row_count++ == 0)
            table->rows = row;
    }
    free(order);
}

/* A trend is of each run's own shares. */
static void weigh_runs(struct builder *builder)
{
    const int name = pcs_keys_find(builder->keys, PCS_KEY_RECORDING);
    const int label = pcs_keys_find(builder->keys, PCS_KEY_LABEL);
    if (name < 0 && label < 0)
        return;
    struct pcs_set runs = {.key_size = 3 * sizeof(uint32_t)};
    uint64_t *weights = pcs_alloc((size_t)builder->sums.keys.count + 1, sizeof *weights);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t id = 1; id <= builder->sums.keys.count; id++) {
            const uint32_t *key = row_key(builder, id); /* for a missing key, the table again */
            uint32_t run = pcs_set_add(&runs, (uint32_t[]){key[0], key[name + 1], key[label + 1]});
            struct pcs_row *row = &builder->rows[builder->row_places[id]];
            if (pass == 0)
                weights[run] = pcs_saturating_add(weights[run], row->self.weight);
            row->run_weight = weights[run];
        }
    }
    pcs_set_free(&runs);
    free(weights);
}

static const struct pcs_stack_key *stack_key(const struct builder *builder, size_t item)
{
    return pcs_set_key(&builder->sums.stacks, (uint32_t)item + 1);
}

static uint32_t call_of_stack(const void *context, size_t item)
{
    const struct builder *builder = context;
    return builder->labels.call_ranks[stack_key(builder, item)->call];
}

/* Gives each row room for its stacks, and then deals the stacks out in order of call. */
static void lay_out_stacks(struct builder *builder)
{
    const uint32_t count = builder->sums.stacks.count;
    struct pcs_row_stack *stacks = allocate(builder, count, sizeof *stacks), *next = stacks;
    for (uint32_t item = 0; item < count; item++)
        builder->rows[builder->row_places[stack_key(builder, item)->row]].stack_count++;
    struct pcs_row *row = builder->rows;
    for (size_t i = 0; i < builder->owner->result.table_count; i++) {
        struct pcs_table *table = &builder->tables[i];
        table->stacks = next;
        for (size_t left = table->row_count; left; left--, row++) {
            row->stacks = next;
            next += row->stack_count;
            row->stack_count = 0;
        }
        table->stack_count = next - table->stacks;
    }

    builder->stack_places = pcs_alloc((size_t)count + 1, sizeof *builder->stack_places);
    struct pcs_buckets by_call =
        pcs_buckets_fill(builder->labels.calls.count, count, call_of_stack, builder);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t item = by_call.items[i], row_id = stack_key(builder, item)->row;
        row = &builder->rows[builder->row_places[row_id]];
        struct pcs_row_stack *stack = stacks + (row->stacks - stacks) + row->stack_count++;
        stack->cost = whole_cost(builder, &builder->sums.stack_costs.items[item + 1]);
        stack->waiting = whole_count(builder, builder->sums.stack_waiting.items[item + 1]);
        stack->call = call_of_stack(builder, item);
        stack->batch = stack_key(builder, item)->batch;
        builder->stack_places[item + 1] =
            (uint32_t)(stack - builder->tables[row_key(builder, row_id)[0] - 1].stacks);
    }
    pcs_buckets_free(&by_call);
}

static void lay_out_inclusive(struct builder *builder)
{
    const struct pcs_row_inclusive *found = builder->sums.inclusive.items;
    const size_t count = builder->sums.inclusive.count;
    struct pcs_inclusive_stack *inclusive = allocate(builder, count, sizeof *inclusive),
                               *next = inclusive;
    for (size_t i = 0; i < count; i++)
        builder->rows[builder->row_places[found[i].row]].inclusive_count++;
    for (struct pcs_row *row = builder->rows; row < builder->rows + builder->sums.keys.count;
         row++) {
        row->inclusive = next;
        next += row->inclusive_count;
        row->inclusive_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct pcs_row *row = &builder->rows[builder->row_places[found[i].row]];
        inclusive[row->inclusive - inclusive + row->inclusive_count++] =
            (struct pcs_inclusive_stack){
                .stack = builder->stack_places[found[i].stack],
                .call = builder->labels.call_ranks[found[i].call],
            };
    }
}

static void annotate(struct builder *builder)
{
    const struct pcs_annotator annotator = {
        .request = &builder->profile->options.annotate,
        .store = builder->store,
        .listing = &builder->profile->listing,
        .event_tables = builder->event_tables,
        .labels = &builder->labels,
        .arena = &builder->owner->arena,
    };
    for (uint32_t i = 0; i < builder->owner->result.table_count; i++)
        pcs_annotate(&annotator, i + 1, &builder->tables[i]);
}

static void build(struct builder *builder)
{
    const struct pcs_profile_options *options = &builder->profile->options;
    pcs_labels_init(&builder->labels, builder->store->dict, &builder->owner->strings,
                    options->srclines, options->compared);
    make_tables(builder);
    count_shortfalls(builder);
    pcs_row_sums_fill(&builder->sums, builder->store, &builder->profile->events,
                      builder->event_tables, options, &builder->labels);
    const int position = pcs_keys_find(builder->keys, PCS_KEY_TYPE);
    if (position >= 0)
        builder->layouts = pcs_layouts_of_rows(builder->store, &builder->sums, (size_t)position,
                                               options->fades ? PCS_FADING_UNIT : 1,
                                               &builder->labels, &builder->owner->arena);
    if (options->annotate.is_made)
        annotate(builder);
    if (builder->may_empty_store)
        pcs_store_drop_cells(builder->store);
    if (pcs_keys_find(builder->keys, PCS_KEY_DCACHELINE) >= 0)
        summarize_cachelines(builder);
    if (builder->may_empty_store)
        pcs_evidence_free(&builder->store->evidence);
    struct pcs_calltree tree = pcs_labels_finish(&builder->labels);
    struct pcs_result *result = &builder->owner->result;
    result->sites = tree.sites;
    result->site_count = tree.site_count;
    result->calls = tree.calls;
    result->call_count = tree.call_count;
    lay_out_rows(builder);
    for (size_t i = 0; i < result->table_count && result->findings.count; i++)
        if (builder->tables[i].role != PCS_ROLE_OFF_CPU) /* a thread that waits touches nothing */
            weigh_findings(builder, &builder->tables[i]);
    weigh_runs(builder);
    if (result->has_stacks)
        lay_out_stacks(builder);
    if (result->has_stacks && options->children)
        lay_out_inclusive(builder);

    pcs_labels_free(&builder->labels);
    pcs_row_sums_free(&builder->sums);
    free(builder->event_tables);
    free(builder->layouts);
    free(builder->cacheline_ranks);
    free(builder->row_places);
    free(builder->stack_places);
}

static struct pcs_result *result_of(const struct pcs_profile *profile, bool is_last)
{
    struct owned_result *owner = PCS_NEW(struct owned_result);
    owner->result = (struct pcs_result){
        .keys = profile->options.keys,
        .has_children = profile->options.children,
        .has_stacks = pcs_profile_keeps_stacks(&profile->options),
        .recordings = profile->recordings,
        .complete = !profile->damaged && !profile->truncated,
        .watched = profile->watched,
        .runs_unstated = profile->runs_unstated,
        .unsampled = profile->unsampled,
        .unsampled_cause = profile->unsampled_cause,
        .doubtful = profile->doubtful,
        .speeds = profile->speeds,
        .limits = profile->limits,
        .lost = profile->lost,
        .throttled = profile->throttled,
        .duration = pcs_saturating_add(profile->duration, profile->now),
        .end = PCS_MAX(profile->latest, profile->now),
        .quantum = profile->options.quantum,
    };
    if (profile->command)
        owner->result.command =
            pcs_strings_get(&owner->strings, pcs_strings_add(&owner->strings, profile->command));
    struct builder builder = {.profile = profile, .keys = &profile->options.keys, .owner = owner};
    struct pcs_store *gathered = NULL;
    if (!profile->present->cells.count)
        builder.store = profile->past;
    else if (!profile->past->cells.count && !profile->present->names.count)
        builder.store = profile->present;
    else
        builder.store = gathered = pcs_profile_gather(profile);
    builder.may_empty_store = is_last || gathered;
    build(&builder);
    pcs_store_free(gathered);
    return &owner->result;
}

struct pcs_result *pcs_profile_result(const struct pcs_profile *profile)
{
    return result_of(profile, false);
}

struct pcs_result *pcs_profile_finish(struct pcs_profile *profile)
{
    struct pcs_result *result = result_of(profile, true);
    pcs_profile_free(profile);
    return result;
}

void pcs_result_free(struct pcs_result *result)
{
    if (!result)
        return;
    struct owned_result *owner = (struct owned_result *)result;
    free((void *)result->sites);
    free((void *)result->calls);
    pcs_strings_free(&owner->strings);
    pcs_arena_free(&owner->arena);
    free(owner);
}

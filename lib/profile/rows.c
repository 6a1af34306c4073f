#include "profile/rows.h"

#include "profile/cost.h"
#include "projection/data_source.h"

/* The row that a stack's innermost frame had, when the other keys had the values of `context`. */
struct caller {
    uint32_t context, row;
};

/* A row that a cell's stack passes through, and its outermost frame there. */
struct row_on_stack {
    uint32_t row;
    pcs_stack_id stack; /* 0 for the sampled frame */
};

struct grouper {
    struct pcs_row_sums *rows;
    const struct pcs_store *store;
    const struct pcs_profile_events *events;
    const uint32_t *tables;
    const struct pcs_profile_options *options;
    struct pcs_key_input view;
    uint32_t values[1 + PCS_MAX_KEYS];
    PCS_VEC(uint32_t) stack_cells; /* for each of rows->stacks, in order: a cell that has it */

    /* For `children`. */
    struct pcs_set contexts; /* as rows->keys, without the values that differ by frame */
    struct caller *callers;  /* by stack */
    PCS_VEC(struct row_on_stack) on_stack;
    PCS_VEC(uint32_t) places; /* by row: its index in `on_stack`, if it is there */
};

/* Works out the values of the keys that have these traits, and finds the row. */
static uint32_t find_row(struct grouper *grouper, uint32_t traits)
{
    const struct pcs_keys *keys = &grouper->options->keys;
    for (size_t i = 0; i < keys->count; i++)
        if ((pcs_key_info(keys->items[i])->traits & traits) == traits)
            grouper->values[i + 1] = pcs_key_info(keys->items[i])->value(&grouper->view);
    uint32_t row = pcs_set_add(&grouper->rows->keys, grouper->values);
    PCS_VEC_EXTEND(&grouper->rows->sums, (size_t)row + 1);
    return row;
}

static uint32_t find_context(struct grouper *grouper)
{
    const struct pcs_keys *keys = &grouper->options->keys;
    for (size_t i = 0; i < keys->count; i++)
        if (pcs_key_info(keys->items[i])->traits & PCS_KEY_PER_FRAME)
            grouper->values[i + 1] = 0;
    return pcs_set_add(&grouper->contexts, grouper->values);
}

/* Turns to a cell and returns its own row. */
static uint32_t view_cell(struct grouper *grouper, const struct pcs_cell *cell)
{
    grouper->values[0] = grouper->tables[cell->key.event];
    grouper->view.sample = pcs_store_sample(grouper->store, cell);
    grouper->view.run = pcs_store_run(grouper->store, cell->key.run);
    grouper->view.cacheline = cell->key.cacheline;
    grouper->view.slice = pcs_store_detail(grouper->store, cell->key.detail)->slice;
    return find_row(grouper, 0);
}

/* A row that recurs in a stack is listed once. */
static void list_row(struct grouper *grouper, uint32_t row, pcs_stack_id stack)
{
    if (row >= grouper->places.count)
        PCS_VEC_EXTEND(&grouper->places, (size_t)row + 1);
    uint32_t *place = &grouper->places.items[row];
    if (*place < grouper->on_stack.count && grouper->on_stack.items[*place].row == row) {
        grouper->on_stack.items[*place].stack = stack;
    } else {
        *place = (uint32_t)grouper->on_stack.count;
        PCS_VEC_PUSH(&grouper->on_stack, (struct row_on_stack){row, stack});
    }
}

static void list_callers(struct grouper *grouper)
{
    const uint32_t context = find_context(grouper);
    for (pcs_stack_id at = grouper->view.sample.callers; at >= PCS_FIRST_STACK;) {
        const struct pcs_stack *stack = pcs_dict_stack(grouper->view.dict, at);
        struct caller *caller = &grouper->callers[at];
        if (caller->context != context) {
            grouper->view.sample.frame = stack->frame;
            grouper->view.sample.callers = stack->parent;
            grouper->view.sample.access = 0;
            *caller = (struct caller){context, find_row(grouper, PCS_KEY_PER_FRAME)};
        }
        list_row(grouper, caller->row, at);
        at = stack->parent;
    }
}

/* For the cell in view. With the key ancestry, the rows of its process's ancestors count too. */
static void list_rows_on_stack(struct grouper *grouper, uint32_t own_row)
{
    const struct pcs_sample sample = grouper->view.sample;
    const int position = pcs_keys_find(&grouper->options->keys, PCS_KEY_ANCESTRY);
    uint32_t *process = position < 0 ? NULL : &grouper->values[position + 1];
    grouper->on_stack.count = 0;
    list_row(grouper, own_row, 0);
    list_callers(grouper);
    while (process && (*process = grouper->view.labels->calls.items[*process].parent)) {
        grouper->view.sample = sample;
        list_row(grouper, find_row(grouper, PCS_KEY_PER_FRAME), 0);
        list_callers(grouper);
    }
}

static void add_stack(struct grouper *grouper, uint32_t row, const struct pcs_cell *cell)
{
    struct pcs_row_sums *rows = grouper->rows;
    struct pcs_stack_key key = {
        .row = row,
        .call = pcs_label_stack(grouper->view.labels, PCS_CHAIN_OF_SITES, cell->key.callers,
                                cell->key.frame),
        .batch = grouper->view.run.batch,
    };
    uint32_t id = pcs_set_add(&rows->stacks, &key);
    if (id > grouper->stack_cells.count) {
        PCS_VEC_PUSH(&grouper->stack_cells, (uint32_t)(cell - grouper->store->cells.items));
        PCS_VEC_EXTEND(&rows->stack_costs, (size_t)id + 1);
        PCS_VEC_EXTEND(&rows->stack_waiting, (size_t)id + 1);
    }
    pcs_cost_add(&rows->stack_costs.items[id], &cell->cost);
    if (grouper->events->list.items[cell->key.event].role == PCS_ROLE_OFF_CPU)
        rows->stack_waiting.items[id] =
            pcs_saturating_add(rows->stack_waiting.items[id], cell->cost.weight);
}

static void add_cell(struct grouper *grouper, const struct pcs_cell *cell)
{
    uint32_t row = view_cell(grouper, cell);
    struct pcs_row_sum *sum = &grouper->rows->sums.items[row];
    pcs_cost_add(&sum->self, &cell->cost);
    if (grouper->rows->cell_rows.count)
        grouper->rows->cell_rows.items[cell - grouper->store->cells.items] = row;
    if (grouper->view.sample.data_src & PCS_DATA_SRC_HITM)
        sum->hitm += cell->cost.samples;
    if (grouper->view.sample.flags & PCS_SAMPLE_HAS_WEIGHT) {
        sum->timed_samples += cell->cost.samples;
        sum->timed_weight += cell->cost.weight;
    }
    if (pcs_profile_keeps_stacks(grouper->options))
        add_stack(grouper, row, cell);
    if (!grouper->options->children) {
        sum->children = sum->self;
        return;
    }
    list_rows_on_stack(grouper, row);
    for (size_t i = 0; i < grouper->on_stack.count; i++)
        pcs_cost_add(&grouper->rows->sums.items[grouper->on_stack.items[i].row].children,
                     &cell->cost);
}

static uint32_t table_of(const struct pcs_row_sums *rows, uint32_t row)
{
    return *(const uint32_t *)pcs_set_key(&rows->keys, row);
}

/* By row, whether it reaches `inclusive_limit`, with room for rounding. The caller frees it. */
static bool *find_large_rows(const struct grouper *grouper)
{
    const struct pcs_row_sums *rows = grouper->rows;
    PCS_VEC(double) totals = {0};
    for (uint32_t row = 1; row <= rows->keys.count; row++) {
        PCS_VEC_EXTEND(&totals, (size_t)table_of(rows, row) + 1);
        totals.items[table_of(rows, row)] += (double)rows->sums.items[row].self.weight;
    }
    bool *large = pcs_alloc((size_t)rows->keys.count + 1, sizeof *large);
    for (uint32_t row = 1; row <= rows->keys.count; row++)
        large[row] = (double)rows->sums.items[row].children.weight * 101 >=
                     totals.items[table_of(rows, row)] * grouper->options->inclusive_limit;
    PCS_VEC_FREE(&totals);
    return large;
}

static void list_inclusive(struct grouper *grouper)
{
    struct pcs_labels *labels = grouper->view.labels;
    /* A source line is the innermost inlined call's; a symbol is the function around them all. */
    const bool by_line = pcs_key_set_keep(pcs_keys_set(&grouper->options->keys)) & PCS_KEEP_SRCLINE;
    bool *large = find_large_rows(grouper);
    for (uint32_t stack = 1; stack <= grouper->stack_cells.count; stack++) {
        const struct pcs_stack_key *key = pcs_set_key(&grouper->rows->stacks, stack);
        list_rows_on_stack(
            grouper,
            view_cell(grouper,
                      &grouper->store->cells.items[grouper->stack_cells.items[stack - 1]]));
        for (size_t i = 0; i < grouper->on_stack.count; i++) {
            const struct row_on_stack *found = &grouper->on_stack.items[i];
            if (!large[found->row])
                continue;
            uint32_t call = found->stack
                                ? pcs_label_stack(labels, PCS_CHAIN_OF_SITES, found->stack, 0)
                                : key->call;
            call = by_line ? call : pcs_label_outer_call(labels, call);
            PCS_VEC_PUSH(&grouper->rows->inclusive,
                         (struct pcs_row_inclusive){found->row, stack, call});
        }
    }
    free(large);
}

void pcs_row_sums_fill(struct pcs_row_sums *rows, const struct pcs_store *store,
                       const struct pcs_profile_events *events, const uint32_t *tables,
                       const struct pcs_profile_options *options, struct pcs_labels *labels)
{
    const size_t key_size = (1 + options->keys.count) * sizeof(uint32_t);
    *rows = (struct pcs_row_sums){
        .keys.key_size = key_size,
        .stacks.key_size = sizeof(struct pcs_stack_key),
    };
    struct grouper grouper = {
        .rows = rows,
        .store = store,
        .events = events,
        .tables = tables,
        .options = options,
        .view = {.labels = labels, .dict = store->dict},
        .contexts.key_size = key_size,
        .callers = pcs_alloc(store->dict->tables[PCS_KIND_STACK].count, sizeof(struct caller)),
    };
    if (pcs_keys_find(&options->keys, PCS_KEY_TYPE) >= 0)
        PCS_VEC_EXTEND(&rows->cell_rows, store->cells.count);
    for (size_t i = 0; i < store->cells.count; i++) {
        const struct pcs_cell *cell = &store->cells.items[i];
        if (tables[cell->key.event] && !pcs_cost_is_zero(&cell->cost))
            add_cell(&grouper, cell);
    }
    if (options->children && pcs_profile_keeps_stacks(options))
        list_inclusive(&grouper);
    PCS_VEC_FREE(&grouper.stack_cells);
    pcs_set_free(&grouper.contexts);
    free(grouper.callers);
    PCS_VEC_FREE(&grouper.on_stack);
    PCS_VEC_FREE(&grouper.places);
}

void pcs_row_sums_free(struct pcs_row_sums *rows)
{
    pcs_set_free(&rows->keys);
    PCS_VEC_FREE(&rows->sums);
    pcs_set_free(&rows->stacks);
    PCS_VEC_FREE(&rows->stack_costs);
    PCS_VEC_FREE(&rows->stack_waiting);
    PCS_VEC_FREE(&rows->inclusive);
    PCS_VEC_FREE(&rows->cell_rows);
}

#include "profile/rows.h"

#include "profile/cost.h"
#include "profile/data_source.h"

/* The row that a stack's innermost frame had, when the other keys had the values of `context`. */
struct caller {
    uint32_t context, row;
};

/* So that a cell is charged to a row once, however often the row recurs in its stack. */
struct mark {
    uint32_t cell;
    uint32_t passage;
};

struct summer {
    struct pcs_rows *rows;
    const struct pcs_profile_options *options;
    struct pcs_view view;
    uint32_t values[1 + PCS_KEY_COUNT];

    /* For `children`. */
    struct pcs_set contexts;    /* as rows->keys, without the values of PCS_FRAME_KEYS */
    struct caller *callers;     /* by stack */
    PCS_VEC(struct mark) marks; /* by row */
    bool by_line;
};

/* Works out the values of the keys in `set`, and finds the row. */
static uint32_t find_row(struct summer *summer, uint32_t set)
{
    const struct pcs_keys *keys = &summer->options->keys;
    for (size_t i = 0; i < keys->count; i++)
        if (set & PCS_KEY_BIT(keys->items[i]))
            summer->values[i + 1] = pcs_key_rule(keys->items[i])->value(&summer->view);
    uint32_t row = pcs_set_add(&summer->rows->keys, summer->values);
    PCS_VEC_EXTEND(&summer->rows->sums, (size_t)row + 1);
    return row;
}

static uint32_t find_context(struct summer *summer)
{
    const struct pcs_keys *keys = &summer->options->keys;
    for (size_t i = 0; i < keys->count; i++)
        if (PCS_FRAME_KEYS & PCS_KEY_BIT(keys->items[i]))
            summer->values[i + 1] = 0;
    return pcs_set_add(&summer->contexts, summer->values);
}

/* Charges a row. Returns its passage through `new_stack`, unless that is 0. */
static struct pcs_row_passage *charge(struct summer *summer, uint32_t row, uint32_t cell,
                                      const struct pcs_cost *cost, uint32_t new_stack)
{
    struct pcs_rows *rows = summer->rows;
    PCS_VEC_EXTEND(&summer->marks, (size_t)row + 1);
    struct mark *mark = &summer->marks.items[row];
    if (mark->cell != cell) {
        *mark = (struct mark){.cell = cell, .passage = (uint32_t)rows->passages.count};
        pcs_cost_add(&rows->sums.items[row].children, cost);
        if (new_stack)
            PCS_VEC_PUSH(&rows->passages, (struct pcs_row_passage){.row = row, .stack = new_stack});
    }
    return new_stack ? &rows->passages.items[mark->passage] : NULL;
}

/* A source line is that of the innermost inlined call; a symbol is the function around them all. */
static uint32_t passage_call(const struct summer *summer, pcs_stack_id callers, pcs_frame_id frame)
{
    uint32_t call = pcs_label_stack(summer->view.labels, PCS_CHAIN_OF_SITES, callers, frame);
    return summer->by_line ? call : pcs_label_outer_call(summer->view.labels, call);
}

static void charge_callers(struct summer *summer, uint32_t cell_id, const struct pcs_cell *cell,
                           uint32_t own_row, uint32_t new_stack)
{
    struct pcs_row_passage *passage = charge(summer, own_row, cell_id, &cell->cost, new_stack);
    if (passage)
        passage->call = passage_call(summer, cell->key.callers, cell->key.frame);

    const uint32_t context = find_context(summer);
    for (pcs_stack_id at = cell->key.callers; at >= PCS_FIRST_STACK;) {
        const struct pcs_stack *stack = pcs_dict_stack(summer->view.dict, at);
        struct caller *caller = &summer->callers[at];
        if (caller->context != context) {
            summer->view.cell.frame = stack->frame;
            summer->view.cell.callers = stack->parent;
            *caller = (struct caller){context, find_row(summer, PCS_FRAME_KEYS)};
        }
        passage = charge(summer, caller->row, cell_id, &cell->cost, new_stack);
        if (passage)
            passage->call = passage_call(summer, at, 0);
        at = stack->parent;
    }
}

/* Returns the stack's id if the row did not have it yet, and otherwise 0. */
static uint32_t add_stack(struct summer *summer, uint32_t row, const struct pcs_cell *cell)
{
    struct pcs_rows *rows = summer->rows;
    struct pcs_stack_key key = {
        .row = row,
        .call = pcs_label_stack(summer->view.labels, PCS_CHAIN_OF_SITES, cell->key.callers,
                                cell->key.frame),
    };
    uint32_t known = rows->stacks.count, id = pcs_set_add(&rows->stacks, &key);
    PCS_VEC_EXTEND(&rows->stack_costs, (size_t)id + 1);
    pcs_cost_add(&rows->stack_costs.items[id], &cell->cost);
    return id > known ? id : 0;
}

static void add_cell(struct summer *summer, uint32_t cell_id, const struct pcs_cell *cell)
{
    uint32_t row = find_row(summer, UINT32_MAX);
    struct pcs_row_sum *sum = &summer->rows->sums.items[row];
    pcs_cost_add(&sum->self, &cell->cost);
    if (summer->view.detail->data_src & PCS_DATA_SRC_HITM)
        sum->hitm += cell->cost.samples;
    if (summer->view.detail->timed) {
        sum->timed_samples += cell->cost.samples;
        sum->timed_weight += cell->cost.weight;
    }
    uint32_t new_stack = summer->options->stacks ? add_stack(summer, row, cell) : 0;
    if (summer->options->children)
        charge_callers(summer, cell_id, cell, row, new_stack);
    else
        sum->children = sum->self;
}

void pcs_rows_sum(struct pcs_rows *rows, const struct pcs_store *store, const uint32_t *tables,
                  const struct pcs_profile_options *options, struct pcs_labels *labels)
{
    const size_t key_size = (1 + options->keys.count) * sizeof(uint32_t);
    *rows = (struct pcs_rows){
        .keys.key_size = key_size,
        .stacks.key_size = sizeof(struct pcs_stack_key),
    };
    struct summer summer = {
        .rows = rows,
        .options = options,
        .view = {.labels = labels, .dict = store->dict},
        .contexts.key_size = key_size,
        .callers = pcs_alloc(store->dict->tables[PCS_KIND_STACK].count, sizeof(struct caller)),
        .by_line = pcs_keys_find(&options->keys, PCS_KEY_SRCLINE) >= 0,
    };
    for (size_t i = 0; i < store->cells.count; i++) {
        const struct pcs_cell *cell = &store->cells.items[i];
        summer.values[0] = tables[cell->key.event];
        summer.view.cell = cell->key;
        summer.view.detail = pcs_store_detail(store, cell->key.detail);
        if (summer.values[0])
            add_cell(&summer, (uint32_t)i + 1, cell);
    }
    pcs_set_free(&summer.contexts);
    free(summer.callers);
    PCS_VEC_FREE(&summer.marks);
}

void pcs_rows_free(struct pcs_rows *rows)
{
    pcs_set_free(&rows->keys);
    PCS_VEC_FREE(&rows->sums);
    pcs_set_free(&rows->stacks);
    PCS_VEC_FREE(&rows->stack_costs);
    PCS_VEC_FREE(&rows->passages);
}

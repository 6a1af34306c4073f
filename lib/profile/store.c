#include "profile/store.h"

#include "calltree/alloc_site.h"
#include <assert.h>

#include "profile/cost.h"
#include "projection/data_source.h"
#include "projection/lock_place.h"
#include "projection/runtime.h"

void pcs_store_plan_add(struct pcs_store_plan *plan, const struct pcs_key_info *key)
{
    plan->keep |= key->keep;
    for (size_t i = 0; i < PCS_COUNT(key->columns) && key->columns[i].size; i++) {
        size_t at = 0;
        while (at < plan->column_count && plan->columns[at].offset != key->columns[i].offset)
            at++;
        assert(at < PCS_MAX_KEPT_COLUMNS);
        if (at == plan->column_count)
            plan->columns[plan->column_count++] = key->columns[i];
        plan->columns[at].keep |= key->columns[i].keep;
    }
}

struct pcs_store *pcs_store_new(const struct pcs_store_plan *plan)
{
    struct pcs_store *store = PCS_NEW(struct pcs_store);
    store->plan = *plan;
    store->dict = pcs_dict_new();
    store->details.key_size =
        offsetof(struct pcs_detail, columns) + plan->column_count * sizeof(uint64_t);
    store->runs.key_size = sizeof(struct pcs_run);
    pcs_evidence_init(&store->evidence);
    return store;
}

void pcs_store_drop_cells(struct pcs_store *store)
{
    PCS_VEC_FREE(&store->cells);
    pcs_index_free(&store->index);
    pcs_set_free(&store->details);
}

void pcs_store_free(struct pcs_store *store)
{
    if (!store)
        return;
    pcs_dict_free(store->dict);
    pcs_store_drop_cells(store);
    pcs_set_free(&store->runs);
    pcs_evidence_free(&store->evidence);
    PCS_VEC_FREE(&store->names);
    free(store);
}

const struct pcs_detail *pcs_store_detail(const struct pcs_store *store, uint32_t id)
{
    static const struct pcs_detail none;
    return id ? pcs_set_key(&store->details, id) : &none;
}

struct pcs_run pcs_store_run(const struct pcs_store *store, uint32_t id)
{
    return id ? *(const struct pcs_run *)pcs_set_key(&store->runs, id) : (struct pcs_run){0};
}

struct pcs_sample pcs_store_sample(const struct pcs_store *store, const struct pcs_cell *cell)
{
    const struct pcs_detail *detail = pcs_store_detail(store, cell->key.detail);
    struct pcs_sample sample = {
        .event = cell->key.event,
        .thread = cell->key.thread,
        .cpu = cell->key.cpu,
        .frame = cell->key.frame,
        .callers = cell->key.callers,
        .weight = detail->timed,
        .data_src = detail->data_src,
        .flags = (detail->data_src ? PCS_SAMPLE_HAS_DATA_SRC : 0) |
                 (detail->timed ? PCS_SAMPLE_HAS_WEIGHT : 0),
        .branches = detail->branch,
        .addr = detail->offset,
        .origin = detail->origin,
        .no_address = detail->no_address,
        .op = detail->op,
        .region = detail->region,
        .variable = detail->variable,
        .peer_stack = detail->peer_stack,
        .estimated = detail->estimated,
    };
    for (size_t i = 0; i < store->plan.column_count; i++)
        memcpy((char *)&sample + store->plan.columns[i].offset, &detail->columns[i],
               store->plan.columns[i].size);
    return sample;
}

void pcs_loader_open(struct pcs_loader *loader, const struct pcs_dict *from, struct pcs_store *to,
                     const struct pcs_late_names *names, bool awaits_names)
{
    loader->store = to;
    loader->run = loader->slice = 0;
    loader->main = loader->other = (struct pcs_projector){
        .from = from,
        .to = to->dict,
        .keep = to->plan.keep,
        .names = names,
        .awaits_names = awaits_names,
    };
    loader->other.keep = PCS_KEEP_SYMBOL | PCS_KEEP_COMM;
    if (to->plan.keep & PCS_KEEP_CACHELINE)
        loader->other.keep |= PCS_KEEP_ALLOC_SITE;
    for (size_t i = 0; i < to->plan.column_count; i++)
        loader->other.keep |= to->plan.columns[i].keep;
}

void pcs_loader_close(struct pcs_loader *loader)
{
    pcs_projector_free(&loader->main);
    pcs_projector_free(&loader->other);
    loader->store = NULL;
}

void pcs_loader_set_run(struct pcs_loader *loader, const char *name, const char *label,
                        uint32_t recording)
{
    struct pcs_store *store = loader->store;
    const uint32_t keep = store->plan.keep;
    const struct pcs_run run = {
        .name = name && (keep & PCS_KEEP_RECORDING) ? pcs_dict_add_string(store->dict, name) : 0,
        .label = label && (keep & PCS_KEEP_LABEL) ? pcs_dict_add_string(store->dict, label) : 0,
        .batch = keep & PCS_KEEP_BATCH ? recording % PCS_BATCHES : 0,
    };
    loader->run = pcs_set_add(&store->runs, &run);
}

static void project_address(struct pcs_projector *projector, const struct pcs_sample *sample,
                            struct pcs_detail *detail)
{
    const struct pcs_region *region = pcs_dict_region(projector->from, sample->region);
    const uint64_t offset = sample->addr - region->base;
    pcs_region_id mapping = pcs_project(projector, PCS_KIND_REGION, sample->region);
    struct pcs_region copy = *pcs_dict_region(projector->to, mapping);

    /* A binary's .bss goes on in anonymous memory. */
    if (sample->variable && region->module && region->kind != PCS_REGION_FILE) {
        copy.kind = PCS_REGION_FILE;
        copy.path = pcs_project(projector, PCS_KIND_STRING,
                                pcs_dict_module(projector->from, region->module)->path);
    }
    if (projector->keep & PCS_KEEP_VARIABLE) {
        pcs_symbol_id variable = sample->variable;
        if (!variable)
            variable = pcs_late_names_find(projector->names, region->module, offset, true);
        detail->variable = pcs_project_exact_symbol(projector, variable);
        if (!variable && pcs_projector_awaits(projector, region->module))
            copy.module = pcs_project_exact_module(projector, region->module);
        if (variable || copy.module)
            detail->offset = offset;
    }
    if (projector->keep & PCS_KEEP_LOCK && sample->lock_kind && !detail->variable &&
        !sample->field) {
        struct pcs_lock_place place = pcs_lock_place(projector->from, sample);
        if (!copy.path && copy.kind == PCS_REGION_ANONYMOUS)
            copy.path = pcs_project(projector, PCS_KIND_STRING, place.path);
        if (!sample->alloc || copy.module)
            detail->offset = place.offset;
    }
    detail->region = pcs_dict_add_region(projector->to, &copy);
}

static pcs_branch_id project_branch(struct pcs_projector *projector, pcs_branch_id id)
{
    const struct pcs_branch *branch = pcs_dict_branch(projector->from, id);
    struct pcs_branch copy = {
        .from = pcs_project(projector, PCS_KIND_FRAME, branch->from),
        .to = pcs_project(projector, PCS_KIND_FRAME, branch->to),
        .flags = branch->flags & (PCS_BRANCH_MISPREDICTED | PCS_BRANCH_PREDICTED),
    };
    return pcs_dict_add_branch(projector->to, &copy);
}

static uint32_t add_detail(struct pcs_loader *loader, const struct pcs_sample *sample)
{
    const uint32_t keep = loader->store->plan.keep;
    struct pcs_detail detail = {.slice = loader->slice, .estimated = sample->estimated != 0};
    const bool is_lock = keep & PCS_KEEP_LOCK && sample->lock_kind;
    if (keep & PCS_KEEP_ORIGIN || is_lock) {
        detail.origin = sample->origin;
        detail.no_address = sample->origin == PCS_ORIGIN_NONE ? sample->no_address : 0;
    }
    if (keep & PCS_KEEP_CACHELINE) {
        detail.data_src = pcs_data_src_of(sample) & PCS_DATA_SRC_HITM;
        detail.timed = (sample->flags & PCS_SAMPLE_HAS_WEIGHT) && sample->weight;
    }
    if ((keep & PCS_KEEP_MAPPING || is_lock) && sample->origin != PCS_ORIGIN_NONE)
        project_address(&loader->main, sample, &detail);
    if (keep & PCS_KEEP_OP)
        detail.op = pcs_op_of(sample);
    if (keep & PCS_KEEP_DATA_SRC)
        detail.data_src = pcs_data_src_of(sample);
    if (keep & PCS_KEEP_WAKER)
        detail.peer_stack = pcs_project_waker(&loader->other, sample->peer_stack);
    if ((keep & PCS_KEEP_BRANCH) && sample->branches)
        detail.branch = project_branch(&loader->other, sample->branches);
    for (size_t i = 0; i < loader->store->plan.column_count; i++) {
        const struct pcs_kept_column *column = &loader->store->plan.columns[i];
        const void *value = (const char *)sample + column->offset;
        uint32_t id;
        if (column->kind != PCS_KIND_COUNT) {
            id = pcs_project(&loader->other, column->kind, *(const uint32_t *)value);
            value = &id;
        }
        memcpy(&detail.columns[i], value, column->size);
    }
    return pcs_set_add(&loader->store->details, &detail);
}

uint32_t pcs_store_add_new(struct pcs_store *store, struct pcs_cell cell, uint32_t hash)
{
    PCS_VEC_PUSH(&store->cells, cell);
    pcs_index_insert(&store->index, hash, (uint32_t)store->cells.count);
    return (uint32_t)store->cells.count - 1;
}

uint32_t pcs_loader_add_sample(struct pcs_loader *loader, const struct pcs_sample *sample,
                               uint32_t event, uint32_t cacheline, const struct pcs_cost *cost)
{
    struct pcs_cell_key key = {event,           sample->thread,     sample->frame,
                               sample->callers, .cpu = sample->cpu, .cacheline = cacheline};
    key = pcs_loader_project(loader, key);
    if (pcs_store_plan_has_details(&loader->store->plan) || sample->estimated)
        key.detail = add_detail(loader, sample);
    return pcs_store_add(loader->store, key, cost);
}

uint32_t pcs_store_add_completed(struct pcs_store *store, uint32_t cell, uint32_t later,
                                 const struct pcs_cost *cost)
{
    struct pcs_cell_key key = store->cells.items[cell].key;
    const struct pcs_detail *known = pcs_store_detail(store, store->cells.items[later].key.detail);
    struct pcs_detail detail;
    memcpy(&detail, pcs_store_detail(store, key.detail), store->details.key_size);
    if (!detail.peer_stack)
        detail.peer_stack = known->peer_stack;
    for (size_t i = 0; i < store->plan.column_count; i++)
        if (store->plan.columns[i].kind == PCS_KIND_THREAD &&
            /* those two are all there are */ !detail.columns[i])
            detail.columns[i] = known->columns[i];
    key.detail = pcs_set_add(&store->details, &detail);
    return pcs_store_add(store, key, cost);
}

void pcs_loader_add_name(struct pcs_loader *loader, const struct pcs_name *name)
{
    struct pcs_name copy = {
        .module = pcs_project_exact_module(&loader->main, name->module),
        .symbol = pcs_project_exact_symbol(&loader->main, name->symbol),
        .instruction = name->instruction,
        .source = pcs_project(&loader->main, PCS_KIND_SOURCE, name->source),
    };
    PCS_VEC_PUSH(&loader->store->names, copy);
}

/*
 * Each process that generates code has a module of its own, and endless short-lived ones must cost
 * no memory. So modules that are both old and hardly used stop waiting for names.
 */
static bool *find_abandoned(const struct pcs_dict *dict)
{
    enum {
        MANY_FRAMES = 64
    };
    const uint32_t count = dict->tables[PCS_KIND_MODULE].count;
    uint32_t *frames = pcs_alloc(count, sizeof *frames);
    for (pcs_frame_id frame = 1; frame < dict->tables[PCS_KIND_FRAME].count; frame++)
        frames[pcs_dict_frame(dict, frame)->module]++;
    bool *abandoned = pcs_alloc(count, sizeof *abandoned);
    for (pcs_module_id module = 1; module + PCS_YOUNG_MODULES < count; module++)
        abandoned[module] = frames[module] < MANY_FRAMES;
    free(frames);
    return abandoned;
}

/*
 * Late names may apply to later samples, so they are kept, except for JIT code with no cells. The
 * recorder soon names such samples itself, so a profile that fades keeps only the newest.
 */
static void carry_names(struct pcs_loader *loader, const struct pcs_store *from, bool fades)
{
    enum {
        NEWEST_NAMES = 4096
    };
    const size_t first = fades ? from->names.count - PCS_MIN(from->names.count, NEWEST_NAMES) : 0;
    const pcs_memo *used = &loader->main.memos[PCS_KIND_FRAME];
    bool *alive = pcs_alloc(from->dict->tables[PCS_KIND_MODULE].count, sizeof *alive);
    for (pcs_frame_id frame = 0; frame < used->count; frame++)
        if (used->items[frame])
            alive[pcs_dict_frame(from->dict, frame)->module] = true;
    for (size_t i = first; i < from->names.count; i++) {
        const struct pcs_name *name = &from->names.items[i];
        bool is_jit = pcs_dict_module(from->dict, name->module)->space;
        if (pcs_projector_awaits(&loader->main, name->module) && (alive[name->module] || !is_jit))
            pcs_loader_add_name(loader, name);
    }
    free(alive);
}

/* An unfinished wait has weight but no samples, so its sample count is estimated from `squares`. */
static bool has_faded(const struct pcs_cost *cost, uint64_t least_samples)
{
    double weight = (double)cost->weight;
    return cost->samples < least_samples &&
           weight * weight <= cost->squares * (double)least_samples;
}

void pcs_store_absorb(struct pcs_store *store, const struct pcs_store *from,
                      const struct pcs_absorption *how)
{
    struct pcs_late_names *names =
        pcs_late_names_new(from->dict, from->names.items, from->names.count);
    struct pcs_loader loader;
    pcs_loader_open(&loader, from->dict, store, names, how->awaits_names);
    bool *abandoned = how->awaits_names ? find_abandoned(from->dict) : NULL;
    loader.main.abandoned = loader.other.abandoned = abandoned;
    struct pcs_evidence_move move = {
        .from = &from->evidence,
        .to = &store->evidence,
        .projector = &loader.other,
        .first_recording = how->first_recording,
        .factor = how->fades ? how->factor : 1,
    };
    uint32_t *runs = pcs_alloc((size_t)from->runs.count + 1, sizeof *runs);
    for (size_t i = 0; i < from->cells.count; i++) {
        const struct pcs_cell *cell = &from->cells.items[i];
        struct pcs_cost cost = how->fades ? pcs_cost_scale(&cell->cost, how->factor) : cell->cost;
        if (pcs_cost_is_zero(&cost) || (how->fades && has_faded(&cost, how->least_samples)))
            continue;
        if (!runs[cell->key.run]) {
            struct pcs_run run = pcs_store_run(from, cell->key.run);
            pcs_loader_set_run(&loader, pcs_dict_string(from->dict, run.name),
                               pcs_dict_string(from->dict, run.label),
                               run.batch + how->first_recording);
            runs[cell->key.run] = loader.run;
        }
        loader.run = runs[cell->key.run];
        loader.slice = pcs_store_detail(from, cell->key.detail)->slice;
        struct pcs_sample sample = pcs_store_sample(from, cell);
        uint32_t event = how->events ? how->events[sample.event] : sample.event;
        uint32_t cacheline = pcs_evidence_move_cacheline(&move, cell->key.cacheline);
        pcs_loader_add_sample(&loader, &sample, event, cacheline, &cost);
    }
    pcs_evidence_move_finish(&move);
    if (how->awaits_names)
        carry_names(&loader, from, how->fades);
    pcs_loader_close(&loader);
    pcs_late_names_free(names);
    free(abandoned);
    free(runs);
}

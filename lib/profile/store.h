/*
 * Private to lib/profile. A store sums samples that are equal in all that is kept of them. It is a
 * reduced recording in memory, so merging, fading and applying late names are all one operation:
 * adding one store's cells to another.
 */
#ifndef PCS_PROFILE_STORE_H
#define PCS_PROFILE_STORE_H

#include "profile/cost.h"
#include "sharing/evidence.h"

enum {
    PCS_MAX_KEPT_COLUMNS = 24
};

/* What a store keeps of each sample. */
struct pcs_store_plan {
    uint32_t keep; /* enum pcs_keep */
    uint32_t column_count;
    struct pcs_kept_column columns[PCS_MAX_KEPT_COLUMNS];
};

/* What few keys need, set apart so that the usual cell stays small. */
struct pcs_detail {
    uint64_t offset; /* of the data address, in its module */
    uint64_t data_src;
    uint32_t timed; /* the sample had a latency */
    uint32_t origin, no_address, op;
    pcs_region_id region;
    pcs_symbol_id variable;
    pcs_stack_id peer_stack;
    pcs_branch_id branch;
    uint32_t slice, estimated;
    uint64_t columns[PCS_MAX_KEPT_COLUMNS]; /* only those of the plan are stored */
};

struct pcs_cell_key {
    uint32_t event;
    pcs_thread_id thread;
    pcs_frame_id frame;
    pcs_stack_id callers;
    uint32_t cpu;
    uint32_t detail;
    uint32_t run;
    uint32_t cacheline;
};

struct pcs_cell {
    struct pcs_cell_key key;
    struct pcs_cost cost;
};

struct pcs_store {
    struct pcs_store_plan plan;
    struct pcs_dict *dict;
    PCS_VEC(struct pcs_cell) cells; /* in the order that they first came */
    struct pcs_index index;
    struct pcs_set details, runs;
    struct pcs_evidence evidence;
    PCS_VEC(struct pcs_name) names; /* not applied yet */
};

/* Keeps what the key needs as well. */
void pcs_store_plan_add(struct pcs_store_plan *plan, const struct pcs_key_info *key);

static inline bool pcs_store_plan_has_details(const struct pcs_store_plan *plan)
{
    return plan->column_count || plan->keep & (PCS_KEEP_ORIGIN | PCS_KEEP_DATA_SRC |
                                               PCS_KEEP_WAKER | PCS_KEEP_BRANCH | PCS_KEEP_TIME);
}

struct pcs_store *pcs_store_new(const struct pcs_store_plan *plan);
void pcs_store_drop_cells(struct pcs_store *store);
void pcs_store_free(struct pcs_store *store);

/* A zeroed one for id 0. */
const struct pcs_detail *pcs_store_detail(const struct pcs_store *store, uint32_t id);

struct pcs_run pcs_store_run(const struct pcs_store *store, uint32_t id);

/* The cell as a sample of the store's dictionary, with no cost. */
struct pcs_sample pcs_store_sample(const struct pcs_store *store, const struct pcs_cell *cell);

/* For a key that no cell has. */
uint32_t pcs_store_add_new(struct pcs_store *store, struct pcs_cell cell, uint32_t hash);

PCS_INLINED uint32_t pcs_cell_hash(struct pcs_cell_key key)
{
    return pcs_hash_u64(((uint64_t)key.callers << 32 | key.frame) +
                        ((uint64_t)key.detail << 32 | key.thread) * 0xd6e8feb86659fd93U +
                        ((uint64_t)(key.event + (key.run << 16)) << 32 | key.cpu) *
                            0x9fb21c651e98df25U +
                        key.cacheline * 0xc2b2ae3d27d4eb4fU);
}

/* Returns the index of the key's cell. This runs for each sample, so the key stays in registers. */
PCS_INLINED uint32_t pcs_store_add_hashed(struct pcs_store *store, struct pcs_cell_key key,
                                          uint32_t hash, const struct pcs_cost *cost)
{
    for (uint32_t id, probe = 0; (id = pcs_index_next(&store->index, hash, &probe));) {
        struct pcs_cell *cell = &store->cells.items[id - 1];
        if (cell->key.frame == key.frame && cell->key.callers == key.callers &&
            cell->key.thread == key.thread && cell->key.event == key.event &&
            cell->key.cpu == key.cpu && cell->key.detail == key.detail &&
            cell->key.run == key.run && cell->key.cacheline == key.cacheline) {
            pcs_cost_add(&cell->cost, cost);
            return id - 1;
        }
    }
    return pcs_store_add_new(store, (struct pcs_cell){key, *cost}, hash);
}

PCS_INLINED uint32_t pcs_store_add(struct pcs_store *store, struct pcs_cell_key key,
                                   const struct pcs_cost *cost)
{
    return pcs_store_add_hashed(store, key, pcs_cell_hash(key), cost);
}

/* Adds the samples of one dictionary to a store. */
struct pcs_loader {
    struct pcs_store *store;
    struct pcs_projector main;
    struct pcs_projector other; /* for frames that are not the sample's: accesses, branches... */
    uint32_t run;               /* the store's id for that of the samples to come */
    uint32_t slice;             /* and their slice of time, counting from 1 */
};

/* `names` is for ids of `from`, and may be NULL. A zeroed loader can be closed too. */
void pcs_loader_open(struct pcs_loader *loader, const struct pcs_dict *from, struct pcs_store *to,
                     const struct pcs_late_names *names, bool awaits_names);
void pcs_loader_close(struct pcs_loader *loader);

/* Says which recording the next samples are from. The strings may be NULL. */
void pcs_loader_set_run(struct pcs_loader *loader, const char *name, const char *label,
                        uint32_t recording);

/* Turns a key of a sample's own thread, stack and CPU into one of the store's. */
PCS_INLINED struct pcs_cell_key pcs_loader_project(struct pcs_loader *loader,
                                                   struct pcs_cell_key key)
{
    struct pcs_projector *projector = &loader->main;
    const uint32_t keep = loader->store->plan.keep;
    key.thread = keep & PCS_KEEP_THREAD ? pcs_project(projector, PCS_KIND_THREAD, key.thread) : 0;
    key.frame = keep & PCS_KEEP_FRAME ? pcs_project(projector, PCS_KIND_FRAME, key.frame) : 0;
    key.callers = keep & PCS_KEEP_CALLERS ? pcs_project(projector, PCS_KIND_STACK, key.callers) : 0;
    key.cpu = keep & PCS_KEEP_CPU ? key.cpu : PCS_UNKNOWN;
    key.run = loader->run;
    return key;
}

/*
 * Returns the index of the sample's cell. `event` and `cacheline` are the store's. Of the sample's
 * branches, only the newest is kept.
 */
uint32_t pcs_loader_add_sample(struct pcs_loader *loader, const struct pcs_sample *sample,
                               uint32_t event, uint32_t cacheline, const struct pcs_cost *cost);

/*
 * Adds `cost` to a cell that is like `cell`, but takes the waker and the holder that it lacks from
 * the cell `later`. Returns its index.
 */
uint32_t pcs_store_add_completed(struct pcs_store *store, uint32_t cell, uint32_t later,
                                 const struct pcs_cost *cost);

void pcs_loader_add_name(struct pcs_loader *loader, const struct pcs_name *name);

/* The newest modules, this many, always await names. */
enum {
    PCS_YOUNG_MODULES = 4096
};

/* A zeroed one adds everything as it is, and leaves nameless what has no name by now. */
struct pcs_absorption {
    const uint32_t *events; /* the new id of each event, or NULL */
    uint32_t first_recording;
    bool awaits_names; /* the recording goes on */
    bool fades;
    double factor;
    uint64_t least_samples; /* a cell that has faded below this is dropped */
};

void pcs_store_absorb(struct pcs_store *store, const struct pcs_store *from,
                      const struct pcs_absorption *how);

#endif

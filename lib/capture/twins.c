#include "capture/twins.h"

/* A key that no event and CPU make. */
#define HAS_EXITED UINT64_C(0x80000000)

static void forget(struct pcs_twins *twins, uint32_t tid)
{
    struct pcs_map *believed = pcs_map_pointer(&twins->threads, tid);
    if (!believed)
        return;
    pcs_map_free(believed);
    free(believed);
    pcs_map_remove(&twins->threads, tid);
}

static void forget_later(struct pcs_twins *twins, uint32_t tid)
{
    uint32_t *oldest = &twins->exited[twins->exits++ % PCS_COUNT(twins->exited)];
    if (*oldest != tid)
        forget(twins, *oldest);
    *oldest = tid;
    pcs_map_add(pcs_map_pointer(&twins->threads, tid), HAS_EXITED)->number = true;
}

static bool is_believed(struct pcs_twins *twins, uint32_t tid, uint32_t event,
                        const struct pcs_perf_record *record)
{
    struct pcs_map_entry *thread = pcs_map_add(&twins->threads, tid);
    if (!thread->pointer)
        thread->pointer = PCS_NEW(struct pcs_map);
    struct pcs_map_entry *tap = pcs_map_add(thread->pointer, (uint64_t)event << 32 | record->cpu);
    if (!tap->number)
        tap->number = record->id;
    return tap->number == record->id;
}

bool pcs_twins_is_repeat(struct pcs_twins *twins, uint32_t event,
                         const struct pcs_perf_record *record)
{
    /* A loss is the ring's, whichever tap tells of it. */
    if (!record->id || record->type == PERF_RECORD_LOST)
        return false;
    /* A thread that execs takes over its dead leader's id, and brings its own taps. */
    const struct pcs_map *known = pcs_map_pointer(&twins->threads, record->tid);
    if (record->type == PERF_RECORD_COMM && known && pcs_map_find(known, HAS_EXITED))
        forget(twins, record->tid);

    bool is_fork = record->type == PERF_RECORD_FORK;
    if (!is_believed(twins, is_fork ? record->task.ptid : record->tid, event, record))
        return true;
    if (is_fork)
        forget(twins, record->tid); /* an earlier owner of the id had other taps */
    else if (record->type == PERF_RECORD_EXIT)
        forget_later(twins, record->tid);
    return false;
}

void pcs_twins_free(struct pcs_twins *twins)
{
    while (twins->threads.entries.count)
        forget(twins, (uint32_t)twins->threads.entries.items[0].key);
    pcs_map_free(&twins->threads);
}

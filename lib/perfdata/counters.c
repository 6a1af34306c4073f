/* Remembers each counter's last value. */
#include "perfdata/counters.h"

/* Above every tid: the key for counters that are not copied into each new thread. */
static const uint64_t any_thread = UINT64_MAX;

bool pcs_counters_split(struct pcs_counters *counters, const struct pcs_catalog *catalog,
                        struct pcs_perf_record *record, size_t member, uint32_t *event)
{
    struct pcs_perf_counter counter = pcs_perf_counter(record->sample.counters, member);
    const struct pcs_map_entry *owner = pcs_map_find(&catalog->event_of_id, counter.id);
    if (!owner)
        return false;
    *event = (uint32_t)owner->number;

    /* An inherited counter keeps its id in every thread, but counts from zero in each. */
    bool inherited = catalog->events.items[*event].attr.inherit;
    struct pcs_map_entry *thread =
        pcs_map_add(&counters->threads, inherited ? record->tid : any_thread);
    if (!thread->pointer)
        thread->pointer = PCS_NEW(struct pcs_map);
    uint64_t *last = &pcs_map_add(thread->pointer, counter.id)->number;
    record->sample.period = counter.value >= *last ? counter.value - *last : counter.value;
    record->id = counter.id;
    *last = counter.value;
    return record->sample.period;
}

static void free_values(struct pcs_map *values)
{
    if (values)
        pcs_map_free(values);
    free(values);
}

void pcs_counters_forget_thread(struct pcs_counters *counters, uint32_t tid)
{
    free_values(pcs_map_pointer(&counters->threads, tid));
    pcs_map_remove(&counters->threads, tid);
}

void pcs_counters_free(struct pcs_counters *counters)
{
    for (size_t i = 0; i < counters->threads.entries.count; i++)
        free_values(counters->threads.entries.items[i].pointer);
    pcs_map_free(&counters->threads);
}

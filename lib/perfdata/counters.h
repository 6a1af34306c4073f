/*
 * Splits a group read. With PERF_SAMPLE_READ one record stands for a sample of each event in the
 * group, and each one's period is how far its counter has moved since it was last read.
 */
#ifndef PCS_PERFDATA_COUNTERS_H
#define PCS_PERFDATA_COUNTERS_H

#include "perfdata/catalog.h"

/* A zeroed one has seen no counter yet. */
struct pcs_counters {
    struct pcs_map threads; /* for each tid, a pcs_map from id to the value last read */
};

static inline bool pcs_is_group_read(const struct pcs_perf_record *record)
{
    return record->type == PERF_RECORD_SAMPLE && record->sample.counters.count &&
           record->sample.counters.read_format & PERF_FORMAT_ID;
}

/*
 * Makes `record` the sample of its counter number `member`, and gives that counter's event. False
 * if there is no such sample, because the counter has not moved or belongs to no event.
 */
bool pcs_counters_split(struct pcs_counters *counters, const struct pcs_catalog *catalog,
                        struct pcs_perf_record *record, size_t member, uint32_t *event);

void pcs_counters_forget_thread(struct pcs_counters *counters, uint32_t tid);
void pcs_counters_free(struct pcs_counters *counters);

#endif

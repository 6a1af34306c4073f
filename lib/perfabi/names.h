/* perf's names for the events that the kernel defines on every CPU. */
#ifndef PCS_PERFABI_NAMES_H
#define PCS_PERFABI_NAMES_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

/* On a hybrid CPU, a generic event's `config` has its PMU's type in the top half. */
enum {
    PCS_PERF_PMU_SHIFT = 32
};

struct pcs_generic_event {
    uint32_t type; /* PERF_TYPE_SOFTWARE, PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE */
    uint64_t config;
};

/* Takes "cycles", "cs", "L1-dcache-load-misses" and their like, in either case. */
bool pcs_generic_event_named(const char *name, struct pcs_generic_event *event);

/* Counts through all of them from index 0. False past the last. */
bool pcs_generic_event_at(size_t index, struct pcs_generic_event *event);

/* Appends the usual name. False, appending nothing, if there is none. */
bool pcs_generic_event_name(struct pcs_generic_event event, struct pcs_buffer *out);

/*
 * Appends a name for an event that has come without one, modifiers included. `pmu` is the name of
 * the PMU that counts it, or NULL.
 */
void pcs_perf_event_name(const struct perf_event_attr *attr, const char *pmu,
                         struct pcs_buffer *out);

#endif

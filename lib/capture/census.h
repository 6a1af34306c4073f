/*
 * Knows which threads the consumer has been told of, and describes any other from /proc before its
 * first record. That covers the tasks that were there at the start, those that enter a cgroup, and
 * those whose records were lost.
 */
#ifndef PCS_CAPTURE_CENSUS_H
#define PCS_CAPTURE_CENSUS_H

#include "base/buffer.h"
#include "base/map.h"
#include "capture/capture.h"

/* Start with `{.sink = ...}`. */
struct pcs_census {
    const struct pcs_capture_sink *sink;
    struct pcs_map threads; /* the number of `doubts` when each was last known well */
    uint64_t doubts;
    bool blind;  /* /proc is of no use */
    bool denied; /* some process's mappings were not ours to read */
    struct pcs_buffer text;
};

/* Gives the sink a fork and a comm for the thread, and its process's mappings, as far as needed. */
PCS_MUST_CHECK bool pcs_census_describe(struct pcs_census *census, struct pcs_thread_ref thread,
                                        uint64_t time, struct pcs_error *error);

/* Gives only a fork, for a child of this process whose exec will tell the rest. */
PCS_MUST_CHECK bool pcs_census_introduce(struct pcs_census *census, uint32_t pid, uint64_t time,
                                         struct pcs_error *error);

/* Gives the sink a record of the kernel's, after whatever must be said before it. */
PCS_MUST_CHECK bool pcs_census_pass(struct pcs_census *census, uint32_t event,
                                    const struct pcs_perf_record *record, struct pcs_error *error);

/* Task records were lost, so each task is to be described anew when it is next seen. */
void pcs_census_doubt(struct pcs_census *census);

void pcs_census_free(struct pcs_census *census);

#endif

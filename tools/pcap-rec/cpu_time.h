/* Compares the time that was sampled with the kernel's own count, so that no gap stays hidden. */
#ifndef PCS_REC_CPU_TIME_H
#define PCS_REC_CPU_TIME_H

#include "capture/capture.h"
#include "cli/cli.h"
#include "command.h"
#include "ingest/ingest.h"

/* Reads what attached processes use while they are recorded. */
struct rec_cpu_meter {
    const struct pcs_target *target;
    struct rec_cpu_time before, used; /* the second stays 0 if it cannot be known */
    bool has_begun;
};

/* Before the capture starts. */
void rec_cpu_meter_attach(struct rec_cpu_meter *meter, const struct pcs_target *target,
                          struct pcs_capture *capture);

/*
 * If much of `used` is in no sample, says so and why: in the stream, and to the user. `has_let_go`
 * says that the ptrace sampler left some thread untraced.
 */
void rec_cpu_time_check(const struct pcs_cli *cli, const struct pcs_events *events,
                        struct pcs_ingest *ingest, struct rec_cpu_time used, bool has_let_go);

/* The same, if much of the time may wrongly count as the kernel's. */
void rec_cpu_time_doubt(const struct pcs_cli *cli, const struct pcs_events *events,
                        struct pcs_ingest *ingest, uint64_t doubtful);

#endif

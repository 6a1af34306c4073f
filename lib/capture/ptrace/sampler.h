/*
 * Samples with ptrace(2), where perf events are denied. This is the recorder's side. The tracing is
 * done by a child process (tracer.h), which goes on serving the program while the recorder is
 * stopped, and puts it back in order if the recorder is killed.
 */
#ifndef PCS_CAPTURE_PTRACE_SAMPLER_H
#define PCS_CAPTURE_PTRACE_SAMPLER_H

#include "capture/capture.h"
#include "capture/watch/breakpoints.h"

struct pcs_ptrace_sampler;

/* Whether this processor's threads can be sampled so, and can be given breakpoints. */
bool pcs_ptrace_is_supported(void);
bool pcs_ptrace_has_breakpoints(void);

/*
 * Starts the tracer, for the one clock in `events`. Call it before any thread is started.
 * `ring_bytes` and `clock_offset` are the capture's.
 */
PCS_MUST_CHECK struct pcs_ptrace_sampler *pcs_ptrace_new(const struct pcs_events *events,
                                                         size_t ring_bytes, int64_t clock_offset,
                                                         struct pcs_error *error);

/* Lets go of every thread. */
void pcs_ptrace_free(struct pcs_ptrace_sampler *sampler);

/* Follows the thread and all that it starts. On failure, the error has the kernel's `errnum`. */
PCS_MUST_CHECK bool pcs_ptrace_seize(struct pcs_ptrace_sampler *sampler, uint32_t tid,
                                     bool from_exec, struct pcs_error *error);

/* Rewrites that error with its likely cause and the cure. Always false. */
bool pcs_ptrace_explain(struct pcs_thread_ref thread, struct pcs_error *error);

void pcs_ptrace_start(struct pcs_ptrace_sampler *sampler);
void pcs_ptrace_stop(struct pcs_ptrace_sampler *sampler);

typedef void pcs_ptrace_take(void *context, uint32_t event, const struct pcs_perf_record *record);

/* Gives `take` the records that have come, and a LOST record for any that did not fit. */
void pcs_ptrace_drain(struct pcs_ptrace_sampler *sampler, uint64_t now, pcs_ptrace_take *take,
                      void *context);

/* This is pcs_capture_report_stack. */
void pcs_ptrace_report_stack(struct pcs_ptrace_sampler *sampler,
                             const struct pcs_perf_record *record,
                             const struct pcs_stack_extent *extent);

/* Sets the breakpoints at the thread's next sample. Their hits come as samples of `events`. */
void pcs_ptrace_arm(struct pcs_ptrace_sampler *sampler, uint32_t tid, const struct pcs_burst *burst,
                    const uint32_t events[PCS_BREAKPOINTS]);

/* Whether some thread could not be given its breakpoints. */
bool pcs_ptrace_lacks_breakpoints(const struct pcs_ptrace_sampler *sampler);

/* Whether some thread ran on without being traced. */
bool pcs_ptrace_has_let_go(const struct pcs_ptrace_sampler *sampler);

/* The CPU time that samples place in the kernel, although it may have been used just before. */
uint64_t pcs_ptrace_doubtful_time(const struct pcs_ptrace_sampler *sampler);

/* Says what could not be sampled, and why. */
void pcs_ptrace_report(const struct pcs_ptrace_sampler *sampler, const struct pcs_notes *notes);

#endif

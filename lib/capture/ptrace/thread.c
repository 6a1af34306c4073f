/* One traced thread: its records and its name. */
#include <stdio.h>
#include <sys/ptrace.h>

#include "capture/ptrace/state.h"

long pcs_ptrace(int request, uint32_t tid, uintptr_t address, uintptr_t data)
{
    return ptrace(request, (pid_t)tid, (void *)address, (void *)data);
}

struct pcs_perf_record pcs_tracee_record(const struct pcs_tracee *thread, uint32_t type,
                                         uint64_t time)
{
    return (struct pcs_perf_record){.type = type,
                                    .misc = PERF_RECORD_MISC_USER,
                                    .pid = thread->process->pid,
                                    .tid = thread->tid,
                                    .cpu = PCS_PERF_NONE,
                                    .time = time};
}

void pcs_tracee_name(struct pcs_tracer *tracer, struct pcs_tracee *thread, const char *comm,
                     bool is_exec)
{
    if (!is_exec && strncmp(comm, thread->comm, sizeof thread->comm - 1) == 0)
        return;
    snprintf(thread->comm, sizeof thread->comm, "%.15s", comm);
    struct pcs_perf_record record =
        pcs_tracee_record(thread, PERF_RECORD_COMM, pcs_tracer_now(tracer));
    record.comm = (struct pcs_perf_comm){.name = thread->comm, .exec = is_exec};
    if (tracer->is_sampling)
        pcs_channel_put_task(tracer->channel, &record);
}

void pcs_tracee_interrupt(struct pcs_tracee *thread)
{
    if (!thread->is_interrupted)
        thread->is_interrupted = pcs_ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0;
}

/* The threads and processes that are traced, and the records of their lives. */
#include <unistd.h>

#include "capture/ptrace/state.h"

static void send_task(struct pcs_tracer *tracer, const struct pcs_tracee *thread, uint32_t type,
                      struct pcs_perf_task task)
{
    struct pcs_perf_record record = pcs_tracee_record(thread, type, pcs_tracer_now(tracer));
    record.task = task;
    if (tracer->is_sampling)
        pcs_channel_put_task(tracer->channel, &record);
}

static struct pcs_traced_process *process_of(struct pcs_tracer *tracer, uint32_t tid,
                                             const struct pcs_proc_status *status,
                                             const struct pcs_tracee *creator)
{
    struct pcs_traced_process *process = pcs_map_pointer(&tracer->processes, status->pid);
    if (process)
        return process;
    process = PCS_NEW(struct pcs_traced_process);
    process->pid = status->pid;
    process->ppid = creator ? creator->process->pid : status->ppid;
    process->may_trace = creator ? creator->process->may_trace : pcs_program_may_trace(tracer, tid);
    /* The child has its parent's handlers, and its exit will send that a SIGCHLD. */
    if (creator && !(status->caught & pcs_signal_bit(SIGCHLD)))
        creator->process->has_ignored_signals = true;
    pcs_map_add(&tracer->processes, status->pid)->pointer = process;
    return process;
}

struct pcs_tracee *pcs_tracee_add(struct pcs_tracer *tracer, uint32_t tid, uint32_t creator_tid)
{
    struct pcs_proc_status status;
    if (!pcs_proc_status(tid, &status) || status.tracer != (uint32_t)getpid())
        return NULL;
    /* A new thread can stop before its creator does, and then only their process is known. */
    if (creator_tid == tid)
        creator_tid = tid == status.pid ? status.ppid : status.pid;
    const struct pcs_tracee *creator = pcs_map_pointer(&tracer->threads, creator_tid);

    struct pcs_tracee *thread = PCS_NEW(struct pcs_tracee);
    thread->tid = tid;
    thread->process = process_of(tracer, tid, &status, creator);
    thread->process->threads++;
    thread->timer.sample_tick = tracer->ticks;
    thread->timer.cpu = PCS_PERF_NONE;
    thread->timer.active_time = pcs_tracer_now(tracer);
    if (creator)
        memcpy(thread->comm, creator->comm, sizeof thread->comm);
    pcs_map_add(&tracer->threads, tid)->pointer = thread;
    if (creator_tid)
        send_task(tracer, thread, PERF_RECORD_FORK,
                  (struct pcs_perf_task){tid == status.pid ? thread->process->ppid : status.pid,
                                         creator_tid});
    return thread;
}

static void close_files(struct pcs_thread_timer *timer)
{
    if (timer->stat_fd)
        close(timer->stat_fd);
    if (timer->schedstat_fd)
        close(timer->schedstat_fd);
    timer->stat_fd = timer->schedstat_fd = 0;
}

static void send_exit(struct pcs_tracer *tracer, const struct pcs_tracee *thread)
{
    const uint32_t ppid = thread->process->ppid;
    send_task(tracer, thread, PERF_RECORD_EXIT, (struct pcs_perf_task){ppid, ppid});
}

void pcs_tracee_remove(struct pcs_tracer *tracer, struct pcs_tracee *thread, bool has_exited)
{
    struct pcs_traced_process *process = thread->process;
    if (has_exited)
        send_exit(tracer, thread);
    close_files(&thread->timer);
    pcs_map_remove(&tracer->threads, thread->tid);
    free(thread);
    if (--process->threads)
        return;
    pcs_map_remove(&tracer->processes, process->pid);
    PCS_VEC_FREE(&process->mappings);
    free(process);
}

struct pcs_tracee *pcs_tracee_exec(struct pcs_tracer *tracer, struct pcs_tracee *thread)
{
    struct pcs_traced_process *process = thread->process;
    if (thread->tid != process->pid) {
        /* The main thread vanishes with no report of its exit. */
        struct pcs_tracee *leader = pcs_map_pointer(&tracer->threads, process->pid);
        if (leader)
            pcs_tracee_remove(tracer, leader, false);
        send_exit(tracer, thread);
        close_files(&thread->timer);
        pcs_map_remove(&tracer->threads, thread->tid);
        thread->tid = process->pid;
        pcs_map_add(&tracer->threads, thread->tid)->pointer = thread;
    }
    thread->call = (struct pcs_thread_call){0};
    thread->breakpoints = (struct pcs_thread_breakpoints){0};
    thread->stack_reach = 0;
    process->mappings.count = 0;
    process->maps_due = 0;
    process->has_ignored_signals = process->has_cloned = process->forks_in_threads = false;
    process->may_trace = pcs_program_may_trace(tracer, thread->tid);
    if (process->awaits_exec)
        pcs_timer_reset(tracer, thread);
    process->awaits_exec = false;

    struct pcs_proc_stat stat;
    if (pcs_proc_stat(process->pid, thread->tid, &stat))
        pcs_tracee_name(tracer, thread, stat.comm, true);
    return thread;
}

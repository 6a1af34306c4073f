#include "capture/ptrace/stops.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A thread that must go may be unable to stop, as the parent of a vfork is. */
#define LONGEST_HOLD PCS_SECOND
#define LATEST_NUDGE PCS_SECOND

enum {
    SYSCALL_STOP = SIGTRAP | 0x80
};

bool pcs_stops_need_tracer(const struct pcs_tracee *thread)
{
    return thread->is_interrupted || thread->must_exec || thread->held_until ||
           thread->breakpoints.armed.burst.count || pcs_calls_need_tracer(thread);
}

static void resume(struct pcs_tracee *thread, int signal)
{
    const bool follows =
        !thread->must_exec && (pcs_calls_are_followed(thread) ||
                               thread->breakpoints.armed.burst.count || thread->process->may_trace);
    thread->in_syscall &= follows;
    pcs_ptrace(follows ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0, (uintptr_t)signal);
}

/*
 * gVisor overlooks a signal that comes while a thread is stopped within a system call, until the
 * thread is next interrupted. A call that is about to wait must be given time, more at each try.
 */
static void nudge(struct pcs_stop *stop, bool is_at_entry)
{
    struct pcs_tracee *thread = stop->thread;
    if (!stop->tracer->is_in_gvisor)
        return;
    if (!is_at_entry) {
        pcs_tracee_interrupt(thread);
        return;
    }
    const uint64_t waited = thread->call.began ? stop->time - thread->call.began : 0;
    thread->nudge_time = stop->time + stop->tracer->cpu_time_step + PCS_MIN(waited, LATEST_NUDGE);
    pcs_tracer_wake_at(stop->tracer, thread->nudge_time);
}

static void release_held(struct pcs_tracer *tracer)
{
    for (size_t i = 0; i < tracer->threads.entries.count; i++)
        if (((struct pcs_tracee *)tracer->threads.entries.items[i].pointer)->must_go)
            return;
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (thread->held_until) {
            thread->held_until = 1;
            pcs_tracer_wake_at(tracer, 1);
        }
    }
}

static void forget(struct pcs_tracer *tracer, struct pcs_tracee *thread, bool has_exited)
{
    const bool was_awaited = thread->must_go;
    pcs_tracee_remove(tracer, thread, has_exited);
    if (was_awaited)
        release_held(tracer);
}

/* One that was killed meanwhile stays, since its parent hears of that only once we have. */
static void let_go(struct pcs_tracer *tracer, struct pcs_tracee *thread, int signal)
{
    if (pcs_ptrace(PTRACE_DETACH, thread->tid, 0, (uintptr_t)signal) == 0)
        forget(tracer, thread, false);
}

static void remark(const struct pcs_stop *stop, enum pcs_remark which)
{
    pcs_channel_remark(stop->tracer->channel, which, stop->thread->comm);
}

/* Holds the stopped thread at the entry of its call until `wanted` is no longer traced. */
static void hand_over(struct pcs_stop *stop, struct pcs_tracee *wanted)
{
    if (!wanted || wanted == stop->thread)
        return;
    wanted->must_go = true;
    pcs_tracee_interrupt(wanted);
    stop->thread->held_until = stop->time + LONGEST_HOLD;
    pcs_tracer_wake_at(stop->tracer, stop->thread->held_until);
}

/* A thread can have only one tracer. Returns whether the stopped one is to go, before its call. */
static bool yield_to_other_tracer(struct pcs_stop *stop)
{
    const struct pcs_map *threads = &stop->tracer->threads;
    if (!pcs_stop_read(stop) || !stop->has_syscall)
        return false;
    const uint64_t *arguments = stop->syscall.arguments;
    if (stop->syscall.number == SYS_ptrace) {
        if (arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE)
            hand_over(stop, pcs_map_pointer(threads, (uint32_t)arguments[1]));
        return arguments[0] == PTRACE_TRACEME;
    }
    /* LeakSanitizer starts such a child, which then attaches to every thread. */
    if (stop->syscall.number != SYS_clone || !(arguments[0] & CLONE_UNTRACED))
        return false;
    for (size_t i = 0; i < threads->entries.count; i++) {
        struct pcs_tracee *sibling = threads->entries.items[i].pointer;
        if (sibling->process == stop->thread->process)
            hand_over(stop, sibling);
    }
    return true;
}

static void enter_syscall(struct pcs_stop *stop)
{
    struct pcs_tracee *thread = stop->thread;
    pcs_debug_disarm(stop);
    pcs_calls_enter(stop);
    nudge(stop, true);
    if (thread->process->may_trace) {
        remark(stop, PCS_REMARK_FOLLOWED);
        thread->goes_after_hold = yield_to_other_tracer(stop);
    }
    if (thread->held_until)
        return;
    if (thread->goes_after_hold) {
        remark(stop, PCS_REMARK_HANDED_OVER);
        let_go(stop->tracer, thread, 0);
        return;
    }
    /* Detaching marks a signal as pending, which would cut the call short. */
    resume(thread, 0);
    if (thread->must_go || (stop->tracer->is_leaving && !pcs_calls_must_finish(thread)))
        pcs_tracee_interrupt(thread);
}

/* False if the thread is no longer traced. */
static bool follow_exec(struct pcs_stop *stop)
{
    struct pcs_tracer *tracer = stop->tracer;
    stop->thread = pcs_tracee_exec(tracer, stop->thread);
    if (!pcs_stop_read(stop)) {
        if (stop->is_foreign) {
            remark(stop, PCS_REMARK_FOREIGN);
            let_go(tracer, stop->thread, 0);
        }
        return false;
    }
    /* A kernel that cannot tell is best found out before any call is at stake. */
    pcs_stop_read_first_argument(stop);
    /* Its registers cannot be set yet, since the exec has still to store its result. */
    if ((stop->thread->must_exec = pcs_program_lacks_privileges(stop)))
        pcs_tracee_interrupt(stop->thread);
    return true;
}

static void exec_untraced(struct pcs_stop *stop)
{
    stop->thread->must_exec = false;
    remark(stop, pcs_program_exec_again(stop) ? PCS_REMARK_PRIVILEGED : PCS_REMARK_UNPRIVILEGED);
    let_go(stop->tracer, stop->thread, 0);
}

static uint32_t event_message(uint32_t tid)
{
    unsigned long message = 0;
    pcs_ptrace(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&message);
    return (uint32_t)message;
}

/* Returns the signal to pass on. */
static int take_signal(struct pcs_stop *stop, int signal)
{
    if (signal == SIGTRAP && pcs_debug_take_hit(stop))
        return 0;
    pcs_debug_disarm(stop);
    if (pcs_signals_redirect(stop, signal))
        signal = 0;
    pcs_calls_mend(stop, signal);
    return signal;
}

static void go_on(struct pcs_stop *stop, int signal, bool is_group_stop)
{
    struct pcs_tracee *thread = stop->thread;
    const bool is_to_go = thread->must_go || stop->is_opaque || stop->tracer->is_leaving;
    if (is_to_go)
        pcs_debug_disarm(stop);
    const bool is_free = !thread->breakpoints.armed.burst.count && !thread->must_exec &&
                         !pcs_calls_must_finish(thread);
    if (is_to_go && is_free) {
        if (thread->must_go || stop->is_opaque)
            remark(stop, thread->must_go ? PCS_REMARK_HANDED_OVER : PCS_REMARK_OPAQUE);
        let_go(stop->tracer, thread, signal);
    } else if (is_group_stop) {
        pcs_ptrace(PTRACE_LISTEN, thread->tid, 0, 0);
    } else {
        resume(thread, signal);
    }
}

static void serve_stop(struct pcs_stop *stop, int event, int signal)
{
    struct pcs_tracee *thread = stop->thread;
    const bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    int passed = 0;
    if (signal == SYSCALL_STOP) {
        if ((thread->in_syscall = !thread->in_syscall)) {
            enter_syscall(stop);
            return;
        }
        pcs_calls_exit(stop);
    } else if (event == PTRACE_EVENT_EXEC) {
        thread->in_syscall = true;
        if (!follow_exec(stop))
            return;
    } else if (thread->must_exec) {
        exec_untraced(stop);
        return;
    } else if (is_group_stop) {
        pcs_debug_disarm(stop);
        pcs_calls_group_stop(stop);
    } else if (event == PTRACE_EVENT_STOP) {
        pcs_calls_mend(stop, 0);
        if (stop->tracer->is_sampling && stop->has_registers)
            pcs_debug_move(stop);
    } else if (event) {
        const uint32_t child = event_message(thread->tid);
        if (child && !pcs_map_find(&stop->tracer->threads, child))
            pcs_tracee_add(stop->tracer, child, thread->tid);
        if (event == PTRACE_EVENT_CLONE)
            pcs_calls_clone(thread);
        thread->process->forks_in_threads |=
            event != PTRACE_EVENT_CLONE && thread->tid != thread->process->pid;
        thread->in_syscall = true;
    } else {
        passed = take_signal(stop, signal);
    }
    if (signal == SYSCALL_STOP || (event && event != PTRACE_EVENT_STOP))
        nudge(stop, false);
    go_on(stop, passed, is_group_stop);
}

static struct pcs_tracee *find_stopped(struct pcs_tracer *tracer, uint32_t tid, int event)
{
    struct pcs_tracee *thread = NULL;
    if (event == PTRACE_EVENT_EXEC)
        thread = pcs_map_pointer(&tracer->threads, event_message(tid));
    if (!thread)
        thread = pcs_map_pointer(&tracer->threads, tid);
    return thread ? thread : pcs_tracee_add(tracer, tid, tid);
}

void pcs_stops_serve(struct pcs_tracer *tracer, uint32_t tid, int status)
{
    if (!WIFSTOPPED(status)) {
        struct pcs_tracee *dead = pcs_map_pointer(&tracer->threads, tid);
        if (dead)
            forget(tracer, dead, true);
        return;
    }
    const int event = status >> 16, signal = WSTOPSIG(status);
    struct pcs_tracee *thread = find_stopped(tracer, tid, event);
    if (!thread) {
        pcs_ptrace(PTRACE_DETACH, tid, 0, 0);
        return;
    }
    /* Any stop uses up an interrupt. */
    struct pcs_stop stop = {tracer, thread, pcs_tracer_now(tracer),
                            .was_interrupted = thread->is_interrupted};
    const bool samples = thread->timer.is_due && tracer->is_sampling &&
                         event != PTRACE_EVENT_EXEC && !thread->must_exec;
    thread->is_interrupted = thread->timer.is_due = false;
    thread->nudge_time = 0;
    if (samples)
        pcs_timer_sample(&stop);
    thread->timer.was_resumed = !samples || event != PTRACE_EVENT_STOP;
    serve_stop(&stop, event, signal);
    if (!(thread = pcs_map_pointer(&tracer->threads, tid)))
        return;
    thread->timer.resumed_time = pcs_tracer_now(tracer);
    if (samples)
        pcs_mappings_refresh(tracer, thread, stop.time);
}

void pcs_stops_expire(struct pcs_tracer *tracer, uint64_t now)
{
    tracer->next_deadline = 0;
    for (size_t i = tracer->threads.entries.count; i-- > 0;) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        const uint64_t deadline =
            pcs_sooner(thread->nudge_time,
                       thread->call.state == PCS_CALL_REPEATED ? thread->call.deadline : 0);
        if (thread->held_until && thread->held_until <= now) {
            thread->held_until = 0;
            if (thread->goes_after_hold)
                let_go(tracer, thread, 0);
            else
                resume(thread, 0);
        } else if (deadline && deadline <= now) {
            pcs_tracee_interrupt(thread);
        } else {
            pcs_tracer_wake_at(tracer, thread->held_until ? thread->held_until : deadline);
        }
    }
}

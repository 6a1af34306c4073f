/*
 * Keeps system calls whole. Two things cut one short that would not without the tracer: a sample
 * that finds a thread in the kernel, and an ignored signal, which the kernel discards at once only
 * for a thread that is not traced. Either way the thread stops before it sees the result.
 *
 * It is then rewound to make the call again, or the rest of it, and is followed to that call's
 * exit. There it gets its own registers back, with the whole result. A repeated call has its whole
 * timeout again, so the tracer keeps the first deadline. A handler or a group-stop that comes
 * between would have cut the call anyway, so it undoes the rewinding. Whether a signal has a
 * handler shows in a second stop, right after its delivery: a handler has moved the stack pointer.
 *
 * One thread can be woken for a signal that another then takes, and would see its EINTR with no
 * stop at all. So where there are threads or ignored signals, long waits are followed too.
 *
 * Where only the code shows a call, a thread that returns from a handler to the call that the
 * signal has ended looks just like one that was cut short. So such a handler is followed.
 */
#include <errno.h>
#include <sys/syscall.h>

#include "capture/ptrace/call_rules.h"
#include "capture/ptrace/state.h"

/* Following a call costs two stops, so each call is paid for with this much waiting. */
#define WAIT_PER_CREDIT PCS_MILLISECOND

enum {
    MOST_CREDIT = 32,
    DEEPEST_HANDLER = 1 << 20, /* in bytes of stack */
};

static struct pcs_thread_ref reference_of(const struct pcs_stop *stop)
{
    return (struct pcs_thread_ref){stop->thread->process->pid, stop->thread->tid};
}

/* Gives the thread the registers with which the program is to go on. */
static void restore(struct pcs_stop *stop, enum pcs_call_state state)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const bool fails = state == PCS_CALL_IN_DOUBT && call->first.result == -PCS_ERESTARTNOHAND;
    stop->tracer->arch->tracee->set_result(&call->registers, fails ? -EINTR : call->first.result);
    pcs_stop_write(stop, &call->registers);
    call->state = state;
    call->deadline = 0;
}

static void rewind_to(struct pcs_stop *stop, const struct pcs_syscall *again)
{
    struct pcs_regset registers = stop->thread->call.registers;
    stop->tracer->arch->tracee->set_syscall(&registers, again, true);
    pcs_stop_write(stop, &registers);
    stop->thread->call.state = PCS_CALL_REWOUND;
}

/* False if `first` is whole as it stands. */
static bool repeat(struct pcs_stop *stop, bool may_be_short)
{
    struct pcs_thread_call *call = &stop->thread->call;
    struct pcs_syscall rest;
    uint64_t timeout;
    if (may_be_short && pcs_rule_rest(reference_of(stop), &call->first, &rest) &&
        (rest.number == call->first.number || !call->first.is_number_fixed)) {
        call->deadline = 0;
        rewind_to(stop, &rest);
        return true;
    }
    if (!pcs_rule_was_woken(reference_of(stop), &call->first))
        return false;
    if (!call->began)
        call->began = pcs_timer_slept_since(stop);
    if (pcs_rule_timeout(reference_of(stop), &call->first, &timeout, &call->expired))
        call->deadline = call->began + timeout;
    rewind_to(stop, &call->first);
    return true;
}

static void repeat_if_cut(struct pcs_stop *stop, bool may_be_short)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const bool may_be_cut =
        pcs_rule_may_be_cut(&stop->syscall, may_be_short) && pcs_stop_read_first_argument(stop);
    call->registers = stop->registers;
    call->first = stop->syscall;
    call->deadline = 0;
    if (!may_be_cut || !repeat(stop, may_be_short))
        call->began = 0;
}

static uint64_t stack_pointer(const struct pcs_stop *stop)
{
    return pcs_stop_register(stop, stop->tracer->arch->sp);
}

/* Passes the signal on as if a handler will run, and has the next stop tell. */
static void await_outcome(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    if (call->state == PCS_CALL_REWOUND) {
        restore(stop, PCS_CALL_IN_DOUBT);
    } else if (!pcs_tracer_infers_syscalls(stop->tracer) || call->handler_sp ||
               !stop->has_syscall || !pcs_rule_of(stop->syscall.number)) {
        return;
    }
    call->signalled_sp = stack_pointer(stop);
    pcs_tracee_interrupt(stop->thread);
}

static void take_outcome(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const bool is_handled = stack_pointer(stop) != call->signalled_sp;
    call->signalled_sp = 0;
    if (is_handled && pcs_tracer_infers_syscalls(stop->tracer) && !call->handler_sp)
        call->handler_sp = stack_pointer(stop);
    if (call->state != PCS_CALL_IN_DOUBT)
        return;
    call->state = PCS_CALL_FREE;
    stop->thread->process->has_ignored_signals |= !is_handled;
    if (is_handled || !repeat(stop, true))
        call->began = 0;
}

void pcs_calls_mend(struct pcs_stop *stop, int signal)
{
    struct pcs_thread_call *call = &stop->thread->call;
    if (!pcs_stop_read(stop))
        return;
    if (call->signalled_sp) {
        take_outcome(stop);
    } else if (call->state == PCS_CALL_FREE && stop->has_syscall) {
        call->began = 0;
        repeat_if_cut(stop, true);
    }
    if (signal)
        await_outcome(stop);
}

/* A call that the kernel would restart after the stop is rewound, and any other is not. */
void pcs_calls_group_stop(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const bool is_cut = call->state == PCS_CALL_REWOUND || call->state == PCS_CALL_IN_DOUBT;
    if (is_cut && pcs_stop_read(stop)) {
        if (call->first.result == -PCS_ERESTARTNOHAND)
            rewind_to(stop, &call->first);
        else
            restore(stop, PCS_CALL_SETTLED);
    }
    call->state = PCS_CALL_SETTLED;
    call->signalled_sp = 0;
    call->credit = MOST_CREDIT;
}

void pcs_calls_clone(struct pcs_tracee *creator)
{
    if (!creator->process->has_cloned)
        creator->call.credit = MOST_CREDIT;
    creator->process->has_cloned = true;
}

/* A handler returns from where it began, or else jumps to another part of the stack. */
static void notice_return(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    if (!pcs_tracer_infers_syscalls(stop->tracer) || !pcs_stop_read(stop))
        return;
    const bool returns = stop->syscall.number == SYS_rt_sigreturn;
    const uint64_t depth = call->handler_sp - stack_pointer(stop);
    if (returns)
        call->state = PCS_CALL_SETTLED;
    if (depth > DEEPEST_HANDLER || (returns && !depth))
        call->handler_sp = 0;
}

void pcs_calls_enter(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    if (call->state == PCS_CALL_REWOUND) {
        call->state = PCS_CALL_REPEATED;
        pcs_tracer_wake_at(stop->tracer, call->deadline);
        return;
    }
    call->state = PCS_CALL_FREE;
    call->began = stop->time;
    /* An interrupt that this stop has used up still cuts the call, and only its exit shows that. */
    call->may_be_cut = stop->was_interrupted;
    call->deadline = 0;
    call->credit -= call->credit > 0;
    notice_return(stop);
}

static void exit_from_rest(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const int64_t result = stop->syscall.result;
    call->first.result += PCS_MAX(result, 0);
    if (!(result > 0 || result == -EINTR || result == -PCS_ERESTARTSYS) || !repeat(stop, true))
        restore(stop, PCS_CALL_SETTLED);
}

static void exit_from_repeat(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    call->first.result = stop->syscall.result;
    if (call->first.number == SYS_connect && call->first.result == -EALREADY)
        call->first.result = -EINPROGRESS;
    if (call->deadline && stop->time >= call->deadline &&
        pcs_rule_was_woken(reference_of(stop), &call->first))
        call->first.result = call->expired;
    if (!repeat(stop, true))
        restore(stop, PCS_CALL_FREE);
}

void pcs_calls_exit(struct pcs_stop *stop)
{
    struct pcs_thread_call *call = &stop->thread->call;
    const bool may_be_short = stop->was_interrupted || call->may_be_cut;
    call->may_be_cut = false;
    if (call->state == PCS_CALL_SETTLED)
        return;
    if (!pcs_stop_read(stop) || !stop->has_syscall) {
        call->state = PCS_CALL_FREE;
        return;
    }
    if (call->began && pcs_process_has_false_wakeups(stop->thread->process) &&
        pcs_rule_is_wait(pcs_rule_of(stop->syscall.number)))
        call->credit = (unsigned)PCS_MIN(
            call->credit + (stop->time - call->began) / WAIT_PER_CREDIT, (uint64_t)MOST_CREDIT);
    if (call->state != PCS_CALL_REPEATED)
        repeat_if_cut(stop, may_be_short);
    else if (call->first.result > 0)
        exit_from_rest(stop);
    else
        exit_from_repeat(stop);
}

bool pcs_calls_need_tracer(const struct pcs_tracee *thread)
{
    const struct pcs_thread_call *call = &thread->call;
    return call->state == PCS_CALL_REWOUND || call->may_be_cut || pcs_calls_must_finish(thread);
}

bool pcs_calls_must_finish(const struct pcs_tracee *thread)
{
    const struct pcs_thread_call *call = &thread->call;
    const bool is_again = call->state == PCS_CALL_REWOUND || call->state == PCS_CALL_REPEATED;
    return call->state == PCS_CALL_IN_DOUBT || (is_again && call->first.result > 0);
}

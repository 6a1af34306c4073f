/*
 * Runs the bursts of watch/watch.c with the debug registers. A hit is a SIGTRAP that the tracer
 * swallows. If the thread blocks that signal, the kernel unblocks it and resets its handler. So it
 * is unblocked for the burst, and the burst ends at the thread's next system call or signal, before
 * the program can see or change its mask. Thus no sleeping thread is ever armed, either.
 */
#include <errno.h>
#include <sys/ptrace.h>

#include "base/linux.h"
#include "capture/ptrace/state.h"

#define LONGEST_WAIT (10 * PCS_MILLISECOND) /* for the sample at which a burst starts */
#define LONGEST_BURST (10 * PCS_MILLISECOND)

/* Turns on those of the burst that have hits left. Only a new burst needs its addresses written. */
static bool write_registers(const struct pcs_stop *stop, const struct pcs_burst *burst, bool is_new)
{
    const unsigned *hits_left = stop->thread->breakpoints.hits_left;
    struct pcs_debug_register registers[PCS_BREAKPOINTS];
    for (size_t i = 0; i < burst->count; i++)
        registers[i] = (struct pcs_debug_register){
            burst->items[i].address, burst->items[i].size,
            hits_left[i] ? pcs_breakpoint_attr(&burst->items[i]).bp_type : 0};
    struct pcs_user_write writes[PCS_MAX_DEBUG_WRITES];
    const size_t count =
        stop->tracer->arch->tracee->set_breakpoints(registers, burst->count, writes);
    for (size_t i = is_new ? 0 : count - 1; i < count; i++)
        if (pcs_ptrace(PTRACE_POKEUSER, stop->thread->tid, writes[i].offset, writes[i].value) != 0)
            return false;
    /* gVisor accepts the writes, and drops them. */
    return !is_new ||
           pcs_ptrace(PTRACE_PEEKUSER, stop->thread->tid, writes[count - 1].offset, 0) != 0;
}

/* Returns whether it was blocked before. */
static bool block_trap(uint32_t tid, bool is_blocked)
{
    uint64_t mask = 0;
    pcs_ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, (uintptr_t)&mask);
    const bool was_blocked = mask & pcs_signal_bit(SIGTRAP);
    mask ^= pcs_signal_bit(SIGTRAP);
    if (was_blocked != is_blocked)
        pcs_ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, (uintptr_t)&mask);
    return was_blocked;
}

static bool is_hit(const siginfo_t *info)
{
    return info->si_signo == SIGTRAP && info->si_code == PCS_TRAP_HWBKPT;
}

/* An interrupt or a group-stop is reported ahead of a signal that is pending. */
static bool has_unreported_hit(uint32_t tid)
{
    struct {
        uint64_t offset;
        uint32_t flags;
        int32_t count;
    } which = {.count = 1};
    for (siginfo_t info;
         pcs_ptrace(PTRACE_PEEKSIGINFO, tid, (uintptr_t)&which, (uintptr_t)&info) > 0;
         which.offset++)
        if (is_hit(&info))
            return true;
    return false;
}

void pcs_debug_disarm(struct pcs_stop *stop)
{
    struct pcs_thread_breakpoints *points = &stop->thread->breakpoints;
    if (!points->armed.burst.count)
        return;
    write_registers(stop, &(struct pcs_burst){0}, false);
    if ((points->is_spent = has_unreported_hit(stop->thread->tid)))
        return;
    if (points->blocks_trap)
        block_trap(stop->thread->tid, true);
    points->armed.burst.count = 0;
}

static void arm(struct pcs_stop *stop)
{
    struct pcs_tracee *thread = stop->thread;
    struct pcs_thread_breakpoints *points = &thread->breakpoints;
    for (size_t i = 0; i < PCS_BREAKPOINTS; i++)
        points->hits_left[i] = i ? PCS_OTHER_HITS : PCS_LEADER_HITS;
    /* A hit would end the ignoring of SIGTRAP, and unblocking would deliver one that is pending. */
    struct pcs_proc_status status;
    if (!pcs_proc_status(thread->tid, &status))
        return;
    errno = 0;
    if ((status.ignored | status.pending) & pcs_signal_bit(SIGTRAP) ||
        !write_registers(stop, &points->planned.burst, true)) {
        if (errno != ESRCH)
            pcs_channel_remark(stop->tracer->channel, PCS_REMARK_NO_BREAKPOINTS, thread->comm);
        return;
    }
    points->armed = points->planned;
    points->armed_time = stop->time;
    points->blocks_trap = block_trap(thread->tid, false);
}

void pcs_debug_move(struct pcs_stop *stop)
{
    struct pcs_thread_breakpoints *points = &stop->thread->breakpoints;
    if (points->planned.burst.count || stop->time - points->armed_time > LONGEST_BURST)
        pcs_debug_disarm(stop);
    if (!points->planned.burst.count || points->armed.burst.count || stop->has_syscall ||
        stop->thread->call.state == PCS_CALL_REWOUND)
        return;
    if (stop->time - points->planned_time < LONGEST_WAIT + stop->tracer->period)
        arm(stop);
    points->planned.burst.count = 0;
}

static void send_hit(struct pcs_stop *stop, size_t index)
{
    const struct pcs_request *armed = &stop->thread->breakpoints.armed;
    const struct pcs_breakpoint *breakpoint = &armed->burst.items[index];
    const struct perf_event_attr attr = pcs_breakpoint_attr(breakpoint);
    struct pcs_perf_record record = pcs_tracee_record(stop->thread, PERF_RECORD_SAMPLE, stop->time);
    record.sample = (struct pcs_perf_sample){.ip = pcs_stop_register(stop, stop->tracer->arch->ip),
                                             .addr = breakpoint->address,
                                             .period = 1,
                                             .site = breakpoint->site};
    pcs_sample_send(stop, armed->events[index], &attr, &record);
}

bool pcs_debug_take_hit(struct pcs_stop *stop)
{
    const uint32_t tid = stop->thread->tid;
    struct pcs_thread_breakpoints *points = &stop->thread->breakpoints;
    siginfo_t info;
    if (!points->armed.burst.count ||
        pcs_ptrace(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info) != 0 || !is_hit(&info))
        return false;
    const long status =
        pcs_ptrace(PTRACE_PEEKUSER, tid, stop->tracer->arch->tracee->debug_status, 0);
    bool has_changed = false;
    for (size_t i = 0; i < points->armed.burst.count; i++) {
        if (!(status >> i & 1) || !points->hits_left[i])
            continue;
        has_changed |= --points->hits_left[i] == 0;
        if (stop->tracer->is_sampling && pcs_stop_read(stop))
            send_hit(stop, i);
    }
    if (points->is_spent || !points->hits_left[0])
        pcs_debug_disarm(stop);
    else if (has_changed)
        write_registers(stop, &points->armed.burst, false);
    return true;
}

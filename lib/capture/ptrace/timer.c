/*
 * Stands in for the kernel's timer. At each tick it asks /proc which threads run, and interrupts
 * only those. A sample weighs the CPU time that its thread has used since the one before.
 */
#include <sched.h>

#include "capture/ptrace/call_rules.h"
#include "capture/ptrace/state.h"

#define LONGEST_ACTIVE (100 * PCS_MILLISECOND) /* after that long asleep, a thread is idle */
#define LONG_SLEEP (2 * PCS_MILLISECOND)
#define SWITCH_TIME (20 * PCS_MICROSECOND)
#define WAKING_TIME (100 * PCS_MICROSECOND) /* more CPU time than it takes to wake up and stop */

enum {
    IDLE_LOOKS = 32, /* at each tick; the idle threads take turns */
    MOST_AT_ONCE = 2,
    MOST_RESTARTS = 10,
};

void pcs_timer_reset(struct pcs_tracer *tracer, struct pcs_tracee *thread)
{
    thread->timer.seen = pcs_counters_schedstat(tracer, thread);
    thread->timer.weighed = thread->timer.seen.ran;
}

/* See calls.c. */
static void follow_sleeper(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t now)
{
    struct pcs_thread_timer *timer = &thread->timer;
    if (!timer->is_asleep || !pcs_process_has_false_wakeups(thread->process) ||
        now - timer->asleep_time < LONG_SLEEP)
        return;
    timer->is_asleep = false;
    struct pcs_proc_syscall call;
    if (!pcs_calls_are_followed(thread) &&
        pcs_proc_read(thread->process->pid, thread->tid, "syscall", &tracer->text) &&
        pcs_proc_parse_syscall(pcs_buffer_text(&tracer->text), &call) &&
        pcs_rule_is_wait(pcs_rule_of(call.number)))
        pcs_tracee_interrupt(thread);
}

/* True if it has interrupted the thread for a sample. */
static bool look(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t now)
{
    struct pcs_thread_timer *timer = &thread->timer;
    const struct pcs_schedstat counts = pcs_counters_schedstat(tracer, thread);
    if (pcs_tracer_has_schedstat(tracer)
            ? counts.turns == timer->seen.turns && counts.ran == timer->seen.ran
            : counts.ran <= timer->weighed) {
        follow_sleeper(tracer, thread, now);
        return false;
    }
    if (!timer->is_asleep && timer->cpu != (uint32_t)sched_getcpu())
        pcs_channel_warm(tracer->channel, thread->latest_size);
    struct pcs_proc_stat stat;
    if (!pcs_counters_stat(tracer, thread, &stat))
        return false;
    timer->seen = counts;
    if (pcs_tracer_has_schedstat(tracer) || stat.state == 'R')
        timer->active_time = now;
    timer->cpu = stat.cpu;
    timer->preempted_time = stat.cpu == (uint32_t)sched_getcpu() ? tracer->awake_since : 0;
    thread->process->faults += stat.faults - timer->faults;
    timer->faults = stat.faults;
    if ((timer->is_asleep = stat.state == 'S')) {
        timer->asleep = counts;
        timer->asleep_time = pcs_tracer_now(tracer);
    }
    if (stat.state == 'R' && !stat.exiting) {
        pcs_tracee_interrupt(thread);
        timer->is_due = thread->is_interrupted;
    }
    pcs_tracee_name(tracer, thread, stat.comm, false);
    /* On another CPU it takes a while to stop, and what is done meanwhile costs it nothing. */
    if (timer->is_due && !timer->preempted_time)
        pcs_mappings_anticipate(thread);
    return timer->is_due;
}

static bool is_worth_a_look(const struct pcs_tracer *tracer, struct pcs_tracee *thread,
                            size_t index, uint64_t now)
{
    if (thread->is_interrupted || thread->process->awaits_exec)
        return false;
    if (thread->timer.rest) {
        thread->timer.rest--;
        return false;
    }
    return now < thread->timer.active_time + LONGEST_ACTIVE ||
           (index + tracer->ticks) % (tracer->threads.entries.count / IDLE_LOOKS + 1) == 0;
}

void pcs_timer_tick(struct pcs_tracer *tracer)
{
    tracer->ticks++;
    tracer->unseen = tracer->threads.entries.count;
    tracer->were_running = tracer->running;
    tracer->running = 0;
}

static bool was_running_here(const struct pcs_thread_timer *timer)
{
    return timer->has_samples && !timer->is_asleep && timer->cpu == (uint32_t)sched_getcpu();
}

/*
 * Threads that stopped all at once would have to wait for each other's samples. The one whose CPU
 * the tracer has taken goes last and alone: resumed while another is stopped, it would be woken on
 * that one's CPU, and the two would then share it.
 */
size_t pcs_timer_look(struct pcs_tracer *tracer, uint64_t now)
{
    size_t stopped = 0;
    bool shares_cpu = false;
    tracer->unseen = PCS_MIN(tracer->unseen, tracer->threads.entries.count);
    while (tracer->unseen && stopped < MOST_AT_ONCE) {
        struct pcs_tracee *thread = tracer->threads.entries.items[--tracer->unseen].pointer;
        if (!is_worth_a_look(tracer, thread, tracer->unseen, now))
            continue;
        if (!tracer->preempted && was_running_here(&thread->timer)) {
            tracer->preempted = thread->tid;
        } else if (look(tracer, thread, now)) {
            stopped++;
            shares_cpu |= thread->timer.preempted_time != 0;
        }
    }
    tracer->running += stopped;
    if (!stopped && tracer->preempted) {
        struct pcs_tracee *last = pcs_map_pointer(&tracer->threads, tracer->preempted);
        tracer->running += last && !last->is_interrupted && look(tracer, last, now);
        tracer->preempted = 0;
    }
    return shares_cpu ? 0 : stopped;
}

/*
 * /proc calls a thread running as soon as it is woken. Sampled then, it would charge the call that
 * it slept in, or the handler that it was sent to, with time that it used elsewhere. One that the
 * tracer itself preempted was running.
 */
static bool was_on_cpu(const struct pcs_stop *stop, struct pcs_schedstat counts)
{
    const struct pcs_thread_timer *timer = &stop->thread->timer;
    return counts.turns == timer->seen.turns ||
           (timer->preempted_time &&
            counts.waited - timer->seen.waited < stop->time - timer->preempted_time + SWITCH_TIME);
}

static bool is_in_fault(const struct pcs_stop *stop, uint64_t ip)
{
    const struct pcs_tracee_rules *rules = stop->tracer->arch->tracee;
    uint8_t code[4];
    return rules->is_in_fault && rules->is_in_fault(&stop->registers, NULL) &&
           pcs_proc_read_memory(stop->thread->tid, ip, code, sizeof code) == sizeof code &&
           rules->is_in_fault(&stop->registers, code);
}

/* A call that starts anew after each interrupt might never end, as fork did before Linux 4.19. */
static void rest_after_restart(const struct pcs_stop *stop)
{
    struct pcs_thread_timer *timer = &stop->thread->timer;
    const bool restarts = stop->has_syscall && stop->syscall.result == -PCS_ERESTARTNOINTR;
    timer->restarts = restarts ? PCS_MIN(timer->restarts + 1, (unsigned)MOST_RESTARTS) : 0;
    timer->rest = (1U << timer->restarts) - 1;
}

void pcs_timer_sample(struct pcs_stop *stop)
{
    struct pcs_tracer *tracer = stop->tracer;
    struct pcs_thread_timer *timer = &stop->thread->timer;
    if (!pcs_stop_read(stop))
        return;
    const struct pcs_schedstat counts = pcs_counters_schedstat(tracer, stop->thread);
    const bool is_fair = !(stop->has_syscall || timer->was_resumed) || was_on_cpu(stop, counts);
    timer->seen = counts;
    rest_after_restart(stop);
    if (!is_fair)
        return;

    /* A whole period for the first sample makes up for what the thread uses after its last. */
    uint64_t weight = counts.ran - PCS_MIN(counts.ran, timer->weighed);
    if (!timer->has_samples)
        weight = PCS_MAX(weight, tracer->period);
    timer->weighed = counts.ran;
    timer->has_samples = true;

    const uint64_t ip = pcs_stop_register(stop, tracer->arch->ip);
    const bool in_kernel = stop->has_syscall || is_in_fault(stop, ip);
    if (!weight || (in_kernel ? tracer->attr.exclude_kernel : tracer->attr.exclude_user))
        return;
    struct pcs_perf_record record = pcs_tracee_record(stop->thread, PERF_RECORD_SAMPLE, stop->time);
    record.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    record.sample = (struct pcs_perf_sample){.ip = ip, .period = weight};
    if (in_kernel)
        record.sample.ip = stop->has_syscall ? PCS_IP_IN_SYSCALL : PCS_IP_IN_FAULT;
    pcs_mappings_check(stop);
    pcs_sample_send(stop, 0, &tracer->attr, &record);
}

/* One turn and a moment are too little to have ended that sleep, gone back and begun another. */
uint64_t pcs_timer_slept_since(struct pcs_stop *stop)
{
    const struct pcs_thread_timer *timer = &stop->thread->timer;
    const struct pcs_schedstat counts = pcs_counters_schedstat(stop->tracer, stop->thread);
    const bool is_same_sleep = timer->asleep_time && counts.turns == timer->asleep.turns + 1 &&
                               counts.ran - timer->asleep.ran < WAKING_TIME;
    return is_same_sleep ? timer->asleep_time : stop->time;
}

/*
 * Stands in for the kernel's timer. At each tick it asks /proc which threads run, and interrupts
 * only those. A sample weighs the CPU time that its thread has used since the one before.
 *
 * A thread that enters the kernel at all often is sampled only on the tracer's own CPU, or on one
 * that is held (holders.h). That costs it more, so the others are interrupted as they run.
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
    MOST_MISSED_TICKS = 50,
    HELD_LOOKS = 100,  /* at the sleepers of a held CPU, which take turns too */
    COSTLY_LOOKS = 12, /* the same, while that keeps a busy thread waiting */
    /* After each sample that the kernel may have drawn. This bounds the share of those. */
    HELD_SAMPLES = 50,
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

static bool is_here(const struct pcs_thread_timer *timer)
{
    return timer->cpu == (uint32_t)sched_getcpu();
}

static bool needs_holder(const struct pcs_thread_timer *timer)
{
    return timer->samples < PCS_MAX(timer->held_samples, (uint64_t)HELD_SAMPLES);
}

static bool has_run(const struct pcs_tracer *tracer, const struct pcs_thread_timer *timer,
                    struct pcs_schedstat counts)
{
    if (!pcs_tracer_has_schedstat(tracer))
        return counts.ran > timer->weighed;
    return timer->was_running || counts.turns != timer->seen.turns || counts.ran != timer->seen.ran;
}

/* False if it has not run since the last look, or is gone. */
static bool look(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t now)
{
    struct pcs_thread_timer *timer = &thread->timer;
    const struct pcs_schedstat counts = pcs_counters_schedstat(tracer, thread);
    if (!has_run(tracer, timer, counts)) {
        follow_sleeper(tracer, thread, now);
        return false;
    }
    struct pcs_proc_stat stat;
    if (!pcs_counters_stat(tracer, thread, &stat))
        return false;
    timer->seen = counts;
    timer->was_running = stat.state == 'R' && !stat.exiting;
    if (pcs_tracer_has_schedstat(tracer) || timer->was_running)
        timer->active_time = now;
    timer->cpu = stat.cpu;
    if (stat.faults != timer->faults)
        timer->held_samples = PCS_MAX(timer->held_samples, timer->samples + 1);
    thread->process->faults += stat.faults - timer->faults;
    timer->faults = stat.faults;
    if ((timer->is_asleep = stat.state == 'S')) {
        timer->asleep = counts;
        timer->asleep_time = pcs_tracer_now(tracer);
    }
    pcs_tracee_name(tracer, thread, stat.comm, false);
    timer->has_holder = needs_holder(timer) && !is_here(timer) &&
                        pcs_holders_want(&tracer->holders, timer->cpu, timer->was_running);
    return true;
}

/* `preempted_time` is when its CPU was taken from it, or 0. */
static bool interrupt(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t preempted_time)
{
    struct pcs_thread_timer *timer = &thread->timer;
    if (!timer->was_running)
        return false;
    pcs_tracee_interrupt(thread);
    timer->is_due = thread->is_interrupted;
    timer->preempted_time = preempted_time;
    timer->passed_over = 0;
    timer->due_time = pcs_tracer_now(tracer);
    tracer->running += timer->is_due;
    return timer->is_due;
}

static bool is_active(const struct pcs_tracee *thread, uint64_t now)
{
    return now < thread->timer.active_time + LONGEST_ACTIVE;
}

static bool may_be_stopped(const struct pcs_tracee *thread)
{
    return !thread->is_interrupted && !thread->process->awaits_exec && !thread->timer.rest;
}

/* One that has no sample yet may be anywhere, as an exec moves it. */
static bool may_be_on(const struct pcs_tracee *thread, uint32_t cpu, uint64_t now)
{
    return (thread->timer.cpu == cpu || !thread->timer.samples) && is_active(thread, now) &&
           may_be_stopped(thread);
}

static bool try_held(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint32_t cpu,
                     uint64_t since, size_t stride)
{
    struct pcs_thread_timer *timer = &thread->timer;
    if (!look(tracer, thread, since) || timer->cpu != cpu || !interrupt(tracer, thread, since))
        return false;
    timer->held_tick = tracer->ticks;
    timer->passed_over = stride - 1;
    return true;
}

/* /proc does not say which thread a CPU runs, so each that may have woken there must be asked. */
static void visit(void *context, uint32_t cpu, uint64_t lateness)
{
    struct pcs_tracer *tracer = context;
    const uint64_t since = pcs_tracer_now(tracer) - lateness;
    size_t sleepers = 0, looks = HELD_LOOKS;
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (thread->timer.was_running && thread->timer.cpu == cpu && may_be_stopped(thread) &&
            try_held(tracer, thread, cpu, since, 1))
            looks = COSTLY_LOOKS;
        sleepers += may_be_on(thread, cpu, since);
    }
    const size_t stride = sleepers / looks + 1;
    size_t turn = pcs_hash_bytes(&since, sizeof since);
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (may_be_on(thread, cpu, since) && turn++ % stride == 0 &&
            try_held(tracer, thread, cpu, since, stride))
            break;
    }
}

/* Until the holders wake, what is done costs the program nothing. */
static void prepare_samples(struct pcs_tracer *tracer)
{
    size_t size = 0;
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        const struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        size += thread->timer.held_tick == tracer->ticks - 1 ? thread->latest_size : 0;
    }
    pcs_channel_warm(tracer->channel, size);
}

size_t pcs_timer_tick(struct pcs_tracer *tracer)
{
    tracer->ticks++;
    tracer->is_in_tick = true;
    tracer->unseen = tracer->threads.entries.count;
    tracer->were_running = tracer->running;
    tracer->running = 0;
    prepare_samples(tracer);
    pcs_holders_visit(&tracer->holders, visit, tracer);
    for (size_t i = 0; tracer->running && i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (thread->timer.is_due)
            pcs_mappings_anticipate(thread);
    }
    return tracer->running;
}

/* True if it has interrupted the thread, on another CPU. */
static bool consider(struct pcs_tracer *tracer, size_t index, uint64_t now)
{
    struct pcs_tracee *thread = tracer->threads.entries.items[index].pointer;
    struct pcs_thread_timer *timer = &thread->timer;
    const bool has_turn =
        (index + tracer->ticks) % (tracer->threads.entries.count / IDLE_LOOKS + 1) == 0;
    if (timer->held_tick == tracer->ticks)
        return false;
    const bool was_active = is_active(thread, now); /* or no visit has asked for it */
    const bool is_worth_a_look = may_be_stopped(thread) && (was_active || has_turn);
    timer->rest -= timer->rest > 0;
    if (!is_worth_a_look || !look(tracer, thread, now))
        return false;
    timer->is_put_off = is_here(timer);
    if (timer->is_put_off || (timer->has_holder && was_active))
        return false;
    pcs_channel_warm(tracer->channel, timer->was_running ? thread->latest_size : 0);
    if (!interrupt(tracer, thread, 0))
        return false;
    pcs_mappings_anticipate(thread);
    return true;
}

/*
 * Threads that stopped all at once would have to wait for each other's samples. Those whose CPU the
 * tracer has taken go last: resumed while another is stopped, one would be woken on that one's CPU,
 * and the two would then share it.
 */
size_t pcs_timer_look(struct pcs_tracer *tracer, uint64_t now)
{
    size_t stopped = 0;
    tracer->unseen = PCS_MIN(tracer->unseen, tracer->threads.entries.count);
    while (tracer->unseen && stopped < MOST_AT_ONCE)
        stopped += consider(tracer, --tracer->unseen, now);
    if (stopped)
        return stopped;
    pcs_holders_invite(&tracer->holders);
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (thread->timer.is_put_off && is_here(&thread->timer) && may_be_stopped(thread))
            interrupt(tracer, thread, tracer->awake_since);
        thread->timer.is_put_off = false;
    }
    tracer->is_in_tick = false;
    return 0;
}

/*
 * /proc calls a thread running as soon as it is woken. Sampled then, it would charge the call that
 * it slept in, or the handler that it was sent to, with time that it used elsewhere. One that the
 * tracer or a holder preempted was running, unless it had only just been resumed.
 */
static bool was_on_cpu(const struct pcs_stop *stop, struct pcs_schedstat counts)
{
    const struct pcs_thread_timer *timer = &stop->thread->timer;
    return counts.turns == timer->seen.turns ||
           (timer->preempted_time > timer->resumed_time + SWITCH_TIME &&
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

/* A thread stops only as it leaves the kernel. Its time past the last tick is left for later. */
static uint64_t overrun(const struct pcs_stop *stop, struct pcs_schedstat counts)
{
    const struct pcs_thread_timer *timer = &stop->thread->timer;
    const uint64_t delay = stop->time - timer->due_time;
    const uint64_t waited = counts.waited - timer->seen.waited;
    const uint64_t ran = counts.ran - PCS_MIN(counts.ran, timer->seen.ran);
    return PCS_MIN(delay - PCS_MIN(delay, waited), ran) % stop->tracer->period;
}

/* One sample cannot stand for a long time in which the tracer did not run. That counts as lost. */
static uint64_t without_stall(const struct pcs_stop *stop, uint64_t weight)
{
    struct pcs_tracer *tracer = stop->tracer;
    struct pcs_thread_timer *timer = &stop->thread->timer;
    const uint64_t ticks = tracer->ticks - timer->sample_tick, periods = weight / tracer->period;
    timer->sample_tick = tracer->ticks;
    if (periods <= ticks + MOST_MISSED_TICKS)
        return weight;
    tracer->channel->lost_samples += periods - ticks;
    return ticks * tracer->period;
}

void pcs_timer_sample(struct pcs_stop *stop)
{
    struct pcs_tracer *tracer = stop->tracer;
    struct pcs_thread_timer *timer = &stop->thread->timer;
    if (!pcs_stop_read(stop))
        return;
    const struct pcs_schedstat counts = pcs_counters_schedstat(tracer, stop->thread);
    const bool is_fair = !(stop->has_syscall || timer->was_resumed) || was_on_cpu(stop, counts);
    const uint64_t ran = counts.ran - overrun(stop, counts);
    const bool was_preempted = counts.turns != timer->seen.turns;
    timer->seen = counts;
    rest_after_restart(stop);
    if (!is_fair)
        return;

    /* A whole interval for the first sample makes up for what the thread uses after its last. */
    uint64_t weight = without_stall(stop, ran - PCS_MIN(ran, timer->weighed));
    if (!timer->samples)
        weight = PCS_MAX(weight, tracer->period) + timer->passed_over * tracer->period;
    timer->weighed = PCS_MAX(timer->weighed, ran);
    timer->samples++;

    const uint64_t ip = pcs_stop_register(stop, tracer->arch->ip);
    const bool in_kernel = stop->has_syscall || is_in_fault(stop, ip);
    if (in_kernel && !was_preempted) {
        timer->held_samples = timer->samples + HELD_SAMPLES;
        tracer->channel->doubtful_time += weight;
    }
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

#include "capture/ptrace/holders.h"

#include <pthread.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cpus.h"
#include "proc/proc.h"

#define LONGEST_DELAY (100 * PCS_MICROSECOND) /* from a tick to a holder's alarm */
#define LATEST_HOLDER (90 * PCS_MICROSECOND)  /* these three are from that alarm */
#define LATEST_TRACER (120 * PCS_MICROSECOND)
#define LONGEST_HOLD (500 * PCS_MICROSECOND)
#define LONGEST_UNWANTED (100 * PCS_MILLISECOND)

enum {
    STACK_BYTES = 256 << 10,
    IDLE_PENALTY = 4, /* in ticks */
};

enum state {
    FREE,
    INVITED,
    HOLDING, /* and waiting for the tracer */
    VISITED,
};

struct pcs_holder {
    const struct pcs_holders *holders;
    uint32_t cpu;
    atomic_int state;
    atomic_bool is_alive;
    _Atomic uint64_t wanted_until;
    _Atomic uint64_t alarm,
        first_alarm; /* when it is to wake, or last was; and when it first was */

    /* For the tracer alone. */
    uint64_t start_time, visit_time;
    bool is_busy;
};

static uint64_t latest_tick(const struct pcs_holders *holders, uint64_t time)
{
    return time < holders->first_tick ? holders->first_tick - holders->period
                                      : time - (time - holders->first_tick) % holders->period;
}

static bool change(struct pcs_holder *holder, int from, enum state to)
{
    return atomic_compare_exchange_strong(&holder->state, &from, to);
}

/* Its timer must be set from its own CPU, to interrupt that one. */
static uint64_t set_alarm(const struct pcs_holders *holders, int timer)
{
    const uint64_t alarm = latest_tick(holders, pcs_clock_now()) + holders->period + holders->delay;
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = pcs_timespec(alarm)},
                    NULL);
    return alarm;
}

/* Setting a timer is slow in a virtual machine, so the next is set while the tracer is at work. */
static void wake(struct pcs_holder *holder, int timer)
{
    const uint64_t since = holder->alarm;
    const bool holds = change(holder, INVITED, HOLDING);
    const uint64_t next = set_alarm(holder->holders, timer);
    while (holds && holder->state == HOLDING && pcs_clock_now() < since + LATEST_TRACER)
        continue;
    change(holder, HOLDING, FREE);
    while (holds && holder->state == VISITED && pcs_clock_now() < since + LONGEST_HOLD)
        continue;
    holder->alarm = next;
}

static void *run(void *context)
{
    struct pcs_holder *holder = context;
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (pcs_proc_may_keep_open(timer) && pcs_cpus_pin_self((int)holder->cpu)) {
        holder->alarm = holder->first_alarm = set_alarm(holder->holders, timer);
        for (uint64_t count;
             pcs_clock_now() < holder->wanted_until && read(timer, &count, sizeof count) > 0;)
            wake(holder, timer);
    }
    close(timer);
    holder->is_alive = false;
    return NULL;
}

/* It inherits the tracer's haste and its blocked signals. */
static void start(struct pcs_holder *holder)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    holder->is_alive = true;
    if (pthread_create(&(pthread_t){0}, &attributes, run, holder) != 0)
        holder->is_alive = false;
    pthread_attr_destroy(&attributes);
}

bool pcs_holders_want(struct pcs_holders *holders, uint32_t cpu, bool is_busy)
{
    if (cpu >= PCS_MAX_CPUS)
        return false;
    struct pcs_holder *holder = PCS_MAP_OBJECT(&holders->by_cpu, cpu, struct pcs_holder);
    const uint64_t now = pcs_clock_now(), tick = latest_tick(holders, now);
    holder->wanted_until = now + PCS_MAX(LONGEST_UNWANTED, 2 * holders->period);
    holder->is_busy |= is_busy;
    /* One that has ended sooner could not start. */
    if (!holder->is_alive && now - holder->start_time >= LONGEST_UNWANTED) {
        holder->holders = holders;
        holder->cpu = cpu;
        holder->start_time = now;
        start(holder);
    }
    return holder->alarm >= tick && latest_tick(holders, holder->first_alarm) <= tick &&
           holder->is_alive;
}

static uint64_t rank_of(const struct pcs_holder *holder)
{
    return holder->visit_time + (holder->is_busy ? 0 : IDLE_PENALTY * holder->holders->period);
}

static struct pcs_holder *next_to_invite(const struct pcs_holders *holders, uint32_t own_cpu)
{
    struct pcs_holder *best = NULL;
    for (size_t i = 0; i < holders->by_cpu.entries.count; i++) {
        struct pcs_holder *holder = holders->by_cpu.entries.items[i].pointer;
        if (holder->is_alive && holder->state == FREE && holder->cpu != own_cpu &&
            (!best || rank_of(holder) < rank_of(best)))
            best = holder;
    }
    return best;
}

void pcs_holders_invite(struct pcs_holders *holders)
{
    const uint32_t own_cpu = (uint32_t)sched_getcpu();
    for (struct pcs_holder *holder;
         holders->invited_count < PCS_MOST_HELD && (holder = next_to_invite(holders, own_cpu));) {
        holder->state = INVITED;
        holders->invited[holders->invited_count++] = holder;
    }
    for (size_t i = 0; i < holders->by_cpu.entries.count; i++)
        ((struct pcs_holder *)holders->by_cpu.entries.items[i].pointer)->is_busy = false;
}

/* Whichever of the two comes first must wait, and the holder keeps the program waiting with it. */
static void adjust_delay(struct pcs_holders *holders, bool is_tracer_first)
{
    const uint64_t delay = holders->delay, most = PCS_MIN(LONGEST_DELAY, holders->period / 4);
    holders->delay = is_tracer_first ? delay - PCS_MIN(delay, PCS_MICROSECOND)
                                     : PCS_MIN(delay + PCS_MICROSECOND, most);
}

/*
 * Returns when the CPU was taken, or 0 if it is not held. A holder that is late is most likely kept
 * out by a long stay in the kernel. Such a thread is rightly found there, and leaving it out would
 * understate the kernel.
 */
static uint64_t await(struct pcs_holders *holders, struct pcs_holder *holder, uint64_t tick)
{
    const uint64_t alarm = holder->alarm;
    if (holder->cpu == (uint32_t)sched_getcpu())
        return 0;
    if (holder == holders->invited[0])
        adjust_delay(holders, holder->state == INVITED);
    if (latest_tick(holders, alarm) != tick)
        return 0;
    while (holder->state == INVITED && pcs_clock_now() < alarm + LATEST_HOLDER)
        continue;
    return change(holder, INVITED, VISITED) || change(holder, HOLDING, VISITED) ? alarm : 0;
}

void pcs_holders_visit(struct pcs_holders *holders, pcs_holders_visitor *visit, void *context)
{
    const uint64_t tick = latest_tick(holders, pcs_clock_now());
    uint64_t held_since[PCS_MOST_HELD];
    for (size_t i = 0; i < holders->invited_count; i++)
        if (!(held_since[i] = await(holders, holders->invited[i], tick)))
            holders->invited[i]->state = FREE;
    for (size_t i = 0; i < holders->invited_count; i++) {
        struct pcs_holder *holder = holders->invited[i];
        if (held_since[i]) {
            visit(context, holder->cpu, pcs_clock_now() - held_since[i]);
            holder->visit_time = tick;
        }
        holder->state = FREE;
    }
    holders->invited_count = 0;
}

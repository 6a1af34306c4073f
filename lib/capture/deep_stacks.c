#include "capture/deep_stacks.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/registry.h"
#include "base/clock.h"
#include "capture/capture.h"
#include "capture/delta.h"
#include "proc/proc.h"

/* A reader that preempts the sampled thread hardly waits for the CPU at all. */
#define MOST_WAIT (PCS_MILLISECOND / 500)
#define MOST_DELAY PCS_MILLISECOND /* since the sample, most of it in the kernel's interrupt */
#define MOST_SAVED_TIME (2 * PCS_SECOND)

enum {
    /* How much of a stack is read. */
    USUAL_REACH = 1 << 20,     /* if its top is not known */
    SHALLOW_REACH = 128 << 10, /* if more was of no use, so that its top may be another's */
    MOST_REACH = 8 << 20,
    LEAST_GAP = 64 << 10, /* a smaller frame is not worth leaving out */

    KNOWN_THREADS = 1024,
    MOST_HELD_BYTES = 64 << 20,
    TIME_SHARE = 5, /* a reader takes at most one part in this many of its CPU */

    /*
     * Any other sample costs 1 credit, so the readers work while one stack in sixty is deep. The
     * debt keeps a few rare ones from starting them. An address is worth less than a stack.
     */
    CREDIT_OF_DEEP_SAMPLE = 60,
    CREDIT_OF_RED_ZONE = 7,
    CREDIT_TO_START = 250,
    FIRST_CREDIT = 500,
    EARLY_SAMPLES = 600,
    MOST_CREDIT = 3000,
    MOST_DEBT = 600,
};

struct stack {
    struct stack *next;
    uint64_t time;
    uint32_t tid;
    uint64_t sp, gap_start, gap_end;
    size_t size;
    struct pcs_buffer rest; /* a delta of what lies beyond the kernel's copy */
    bool has_red_zone;
    uint8_t red_zone[PCS_RED_ZONE];
};

/* What a thread's earlier samples say is worth reading. If it is wrong, a stack is cut. */
struct plan {
    uint32_t tid;
    bool was_deep, was_read_in_vain, used_red_zone;
    size_t reach;
    uint64_t top, gap_start, gap_end;
    uint64_t mapping_end; /* 0 until it has been looked up */
};

struct reader {
    struct pcs_deep_stacks *deep;
    const struct pcs_cpu_ring *ring;
    pthread_t thread;
    bool is_real_time;
    int schedstat;
    uint64_t waited, turns; /* for its CPU and on it, in all */
    uint64_t last_wait;
    uint64_t position; /* in the ring */
    struct pcs_buffer scratch, memory;
    int stat; /* the file of the thread that was read last, or -1 */
    uint32_t stat_tid;
    struct stack *at_hand;
    struct pcs_delta_pages encoded, decoded; /* the second is the consumer's */
    struct stack *oldest, **end;             /* under held_lock */
};

struct pcs_deep_stacks {
    const struct pcs_events *events;
    const struct pcs_rings *rings;
    struct pcs_event_fds *fds;
    int64_t clock_offset;

    struct reader **_Atomic by_cpu; /* NULL until they are first needed */
    atomic_bool is_ending;

    pthread_mutex_t held_lock;
    atomic_size_t held_bytes;
    struct stack *spare; /* new memory would cost more in page faults than the read does */

    pthread_mutex_t plan_lock;
    struct plan plans[KNOWN_THREADS];
    int64_t credit;
    bool is_on;

    uint64_t seen;          /* samples, by the drain thread */
    struct pcs_buffer lent; /* to the consumer */
    uint8_t lent_red_zone[PCS_RED_ZONE];
};

struct pcs_deep_stacks *pcs_deep_stacks_new(const struct pcs_events *events,
                                            const struct pcs_rings *rings,
                                            struct pcs_event_fds *fds, int64_t clock_offset)
{
    struct pcs_deep_stacks *deep = PCS_NEW(struct pcs_deep_stacks);
    *deep = (struct pcs_deep_stacks){events,
                                     rings,
                                     fds,
                                     clock_offset,
                                     .held_lock = PTHREAD_MUTEX_INITIALIZER,
                                     .plan_lock = PTHREAD_MUTEX_INITIALIZER};
    return deep;
}

static bool copies_stacks(const struct pcs_events *events, uint32_t event)
{
    const struct pcs_perf_event *perf =
        event < events->list.count ? &events->list.items[event].perf : NULL;
    return perf && !events->options.no_deep_stacks && !perf->auxiliary &&
           perf->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

static bool newest_sample(struct reader *reader, struct pcs_perf_record *record)
{
    const struct pcs_ring *ring = &reader->ring->ring;
    uint64_t newest = UINT64_MAX;
    uint32_t event;
    const struct perf_event_header *header;
    for (uint64_t at; (header = pcs_ring_peek(ring, &reader->position, &at, &reader->scratch));)
        if (header->type == PERF_RECORD_SAMPLE &&
            pcs_event_fds_decode(reader->deep->fds, header, &event, record) &&
            copies_stacks(reader->deep->events, event))
            newest = at;
    uint64_t position = newest, at;
    return newest != UINT64_MAX &&
           (header = pcs_ring_peek(ring, &position, &at, &reader->scratch)) && at == newest &&
           pcs_event_fds_decode(reader->deep->fds, header, &event, record);
}

static void encode_part(struct reader *reader, size_t start, size_t end)
{
    struct stack *stack = reader->at_hand;
    end = PCS_MIN(end, stack->size);
    if (start < end)
        pcs_delta_encode(&reader->encoded, stack->sp + start, reader->memory.bytes + start,
                         end - start, &stack->rest);
}

/* Queues the stack at hand for the consumer, unless too much is waiting. */
static void hold(struct reader *reader, size_t copied)
{
    struct pcs_deep_stacks *deep = reader->deep;
    struct stack *stack = reader->at_hand;
    if (deep->held_bytes > MOST_HELD_BYTES)
        return;
    encode_part(reader, copied, stack->gap_end ? stack->gap_start - stack->sp : stack->size);
    if (stack->gap_end)
        encode_part(reader, stack->gap_end - stack->sp, stack->size);

    pthread_mutex_lock(&deep->held_lock);
    deep->held_bytes += sizeof *stack + stack->rest.capacity;
    stack->next = NULL;
    *reader->end = stack;
    reader->end = &stack->next;
    if ((reader->at_hand = deep->spare))
        deep->spare = deep->spare->next;
    pthread_mutex_unlock(&deep->held_lock);
}

static bool is_still_on_cpu(struct reader *reader, const struct pcs_perf_record *record)
{
    char text[1024];
    if (reader->stat_tid != record->tid) {
        if (reader->stat >= 0)
            close(reader->stat);
        snprintf(text, sizeof text, "/proc/%u/task/%u/stat", record->pid, record->tid);
        reader->stat = open(text, O_RDONLY | O_CLOEXEC);
    }
    ssize_t size = pread(reader->stat, text, sizeof text - 1, 0);
    reader->stat_tid = size > 0 ? record->tid : 0;
    text[PCS_MAX(size, 0)] = 0;
    struct pcs_proc_stat stat;
    return pcs_proc_parse_stat(text, &stat) && stat.cpu == record->cpu;
}

/* How often the reader has got its CPU since it last asked. It also sets `last_wait`. */
static uint64_t count_turns(struct reader *reader)
{
    char text[80] = "", *at = text;
    bool has_run = pread(reader->schedstat, text, sizeof text - 1, 0) > 0 && strtoull(at, &at, 10);
    uint64_t waited = reader->waited, earlier_turns = reader->turns;
    reader->waited = strtoull(at, &at, 10);
    reader->turns = strtoull(at, &at, 10);
    reader->last_wait = reader->waited - waited;
    return has_run ? reader->turns - earlier_turns : UINT64_MAX;
}

/*
 * Whether the sampled thread has run none of its own code before the reader woke. The kernel may
 * keep a real-time reader waiting, but does not return to an ordinary program while it does.
 */
static bool has_preempted(const struct reader *reader, const struct pcs_perf_record *record)
{
    return reader->last_wait <= MOST_WAIT ||
           (reader->is_real_time && sched_getscheduler((pid_t)record->tid) == SCHED_OTHER);
}

static struct plan *plan_for(struct pcs_deep_stacks *deep, uint32_t tid)
{
    struct plan *plan = &deep->plans[tid % KNOWN_THREADS];
    if (plan->tid != tid)
        *plan = (struct plan){tid, .reach = USUAL_REACH};
    return plan;
}

static uint64_t stack_pointer(const struct pcs_perf_sample *sample)
{
    const struct pcs_arch *arch = pcs_arch_host();
    uint64_t sp = 0;
    for (size_t i = 0; i < arch->general_count; i++)
        if (arch->registers[i].dwarf == arch->sp)
            pcs_perf_reg(&sample->user_regs, arch->registers[i].perf, &sp);
    return sp;
}

/* Reads the bytes from `start` to `end` above sp, as far as they go. False if not all are there. */
static bool read_part(struct reader *reader, uint64_t sp, size_t start, size_t end)
{
    struct stack *stack = reader->at_hand;
    stack->size = start + pcs_proc_read_memory(stack->tid, sp + start, reader->memory.bytes + start,
                                               end - start);
    return stack->size == end;
}

static void read_rest(struct reader *reader, uint64_t sp, size_t copied, size_t size,
                      const struct plan *plan)
{
    struct stack *stack = reader->at_hand;
    uint64_t gap_start = PCS_MAX(plan->gap_start, sp + copied);
    bool has_gap = gap_start < plan->gap_end && plan->gap_end < sp + size;
    pcs_buffer_reserve(&reader->memory, size);
    stack->gap_start = has_gap ? gap_start : 0;
    stack->gap_end = has_gap ? plan->gap_end : 0;
    if (read_part(reader, sp, copied, has_gap ? gap_start - sp : size) && has_gap)
        read_part(reader, sp, plan->gap_end - sp, size);
}

static bool copy_holds(struct reader *reader, const struct pcs_perf_record *record, uint64_t sp)
{
    size_t size = record->sample.stack_size;
    uint8_t *bytes = pcs_buffer_reserve(&reader->memory, size + 1);
    return pcs_proc_read_memory(record->tid, sp, bytes, size) == size &&
           (!size || memcmp(bytes, record->sample.stack, size) == 0);
}

/* Other memory often lies right above a thread's stack, and the consumer may be far behind. */
static uint64_t find_mapping_end(struct reader *reader, const struct pcs_perf_record *record,
                                 uint64_t sp)
{
    uint64_t end = UINT64_MAX;
    struct pcs_perf_mmap mapping;
    struct pcs_buffer maps = {0};
    if (pcs_proc_read_maps(record->pid, &maps))
        for (char *text = (char *)pcs_buffer_text(&maps); pcs_proc_next_mapping(&text, &mapping);)
            if (sp - mapping.start < mapping.len)
                end = mapping.start + mapping.len;
    pcs_buffer_free(&maps);
    pthread_mutex_lock(&reader->deep->plan_lock);
    plan_for(reader->deep, record->tid)->mapping_end = end;
    pthread_mutex_unlock(&reader->deep->plan_lock);
    return end;
}

static void read_stack(struct reader *reader, const struct pcs_perf_record *record)
{
    pthread_mutex_lock(&reader->deep->plan_lock);
    struct plan plan = *plan_for(reader->deep, record->tid);
    pthread_mutex_unlock(&reader->deep->plan_lock);
    uint64_t sp = stack_pointer(&record->sample);
    bool knows_top = plan.top - sp <= MOST_REACH;
    if (!knows_top && !plan.mapping_end && record->sample.stack_filled)
        plan.mapping_end = find_mapping_end(reader, record, sp);
    size_t size = knows_top ? plan.top - sp : PCS_MIN(plan.reach, plan.mapping_end - sp);
    size_t copied = record->sample.stack_size;
    bool is_deep = size > copied && (!plan.top || plan.was_deep ||
                                     size <= (plan.was_read_in_vain ? SHALLOW_REACH : USUAL_REACH));
    if (!is_deep && !plan.used_red_zone)
        return;

    if (!reader->at_hand)
        reader->at_hand = PCS_NEW(struct stack);
    struct stack *stack = reader->at_hand;
    *stack =
        (struct stack){.time = record->time, .tid = record->tid, .sp = sp, .rest = stack->rest};
    stack->rest.size = 0;
    if (is_deep)
        read_rest(reader, sp, copied, size, &plan);
    stack->has_red_zone =
        plan.used_red_zone && pcs_proc_read_memory(record->tid, sp - PCS_RED_ZONE, stack->red_zone,
                                                   PCS_RED_ZONE) == PCS_RED_ZONE;
    bool found_no_end = is_deep && !knows_top && stack->size == size;
    /* The thread has not run if it is still on this CPU, and the reader has not left. */
    if ((stack->size > copied || stack->has_red_zone) && copy_holds(reader, record, sp) &&
        is_still_on_cpu(reader, record) && count_turns(reader) == 0)
        hold(reader, copied);
    if (found_no_end && !plan.mapping_end)
        find_mapping_end(reader, record, sp);
}

static bool take_cpu(int cpu)
{
    const bool is_there = pcs_cpus_pin_self(cpu);
    pcs_cpus_hurry_self();
    return is_there;
}

static void serve(struct reader *reader)
{
    struct pcs_deep_stacks *deep = reader->deep;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    for (uint64_t paid_until = 0; !atomic_load(&deep->is_ending);) {
        sigwaitinfo(&signals, NULL);
        uint64_t now = pcs_clock_now();
        struct pcs_perf_record record;
        if (count_turns(reader) == 1 && now >= paid_until && newest_sample(reader, &record) &&
            has_preempted(reader, &record) &&
            now - (uint64_t)deep->clock_offset - record.time <= MOST_DELAY)
            read_stack(reader, &record);
        /* If it has slept meanwhile, that turn must not pass for the next sample's. */
        count_turns(reader);
        paid_until =
            PCS_MAX(paid_until, now - MOST_SAVED_TIME) + (pcs_clock_now() - now) * TIME_SHARE;
    }
}

static void *run_reader(void *context)
{
    struct reader *reader = context;
    reader->schedstat = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (reader->schedstat < 0)
        return NULL;
    if (take_cpu(reader->ring->cpu)) {
        reader->is_real_time = sched_getscheduler(0) == SCHED_FIFO;
        pcs_event_fds_set_owner(reader->deep->fds, reader->ring);
        serve(reader);
    }
    close(reader->schedstat);
    return NULL;
}

static void start_readers(struct pcs_deep_stacks *deep)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    struct reader **by_cpu = pcs_alloc(PCS_MAX_CPUS, sizeof(struct reader *));
    for (size_t i = 0; i < deep->rings->count; i++) {
        const struct pcs_cpu_ring *ring = &deep->rings->items[i];
        if (ring->for_tasks)
            continue;
        struct reader *reader = PCS_NEW(struct reader);
        *reader = (struct reader){deep, ring, .stat = -1, .end = &reader->oldest};
        if (pthread_create(&reader->thread, NULL, run_reader, reader) == 0)
            by_cpu[ring->cpu] = reader;
        else
            free(reader);
    }
    deep->by_cpu = by_cpu;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void turn(struct pcs_deep_stacks *deep, bool is_on)
{
    if (!deep->by_cpu)
        start_readers(deep);
    deep->is_on = is_on;
    for (uint32_t event = 0; event < deep->events->list.count; event++)
        if (copies_stacks(deep->events, event))
            pcs_event_fds_signal(deep->fds, event, is_on);
}

static void add_credit(struct pcs_deep_stacks *deep, int64_t credit)
{
    deep->credit = PCS_MAX(-MOST_DEBT, PCS_MIN(deep->credit + credit, MOST_CREDIT));
    if (deep->is_on ? deep->credit <= 0 : deep->credit >= CREDIT_TO_START)
        turn(deep, !deep->is_on);
}

void pcs_deep_stacks_see(struct pcs_deep_stacks *deep, uint32_t event,
                         const struct pcs_perf_record *record)
{
    if (deep->by_cpu || record->type != PERF_RECORD_SAMPLE || !copies_stacks(deep->events, event) ||
        deep->seen++ >= EARLY_SAMPLES || !record->sample.stack_filled)
        return;
    pthread_mutex_lock(&deep->plan_lock);
    add_credit(deep, FIRST_CREDIT - deep->credit);
    pthread_mutex_unlock(&deep->plan_lock);
}

void pcs_deep_stacks_report(struct pcs_deep_stacks *deep, const struct pcs_perf_record *record,
                            const struct pcs_stack_extent *extent)
{
    pthread_mutex_lock(&deep->plan_lock);
    struct plan *plan = plan_for(deep, record->tid);
    plan->was_deep |= extent->is_deep;
    plan->was_read_in_vain |=
        plan->top && !extent->is_deep && record->sample.stack_size > SHALLOW_REACH;
    plan->used_red_zone |= extent->needs_red_zone;
    if (extent->top)
        plan->top = extent->top;
    if (extent->is_deep && record->sample.stack_joined) {
        bool has_gap = extent->top && extent->gap_end - extent->gap_start >= LEAST_GAP;
        plan->top = extent->top;
        plan->gap_start = has_gap ? extent->gap_start : 0;
        plan->gap_end = has_gap ? extent->gap_end : 0;
        if (!extent->top && record->sample.stack_size >= plan->reach)
            plan->reach = MOST_REACH;
    }
    add_credit(deep, extent->is_deep          ? CREDIT_OF_DEEP_SAMPLE
                     : extent->needs_red_zone ? CREDIT_OF_RED_ZONE
                                              : -1);
    pthread_mutex_unlock(&deep->plan_lock);
}

/* The oldest stack, if it is not later than `time`. */
static struct stack *take(struct reader *reader, uint64_t time)
{
    pthread_mutex_lock(&reader->deep->held_lock);
    struct stack *stack = reader->oldest && reader->oldest->time <= time ? reader->oldest : NULL;
    if (stack) {
        reader->deep->held_bytes -= sizeof *stack + stack->rest.capacity;
        if (!(reader->oldest = stack->next))
            reader->end = &reader->oldest;
    }
    pthread_mutex_unlock(&reader->deep->held_lock);
    return stack;
}

static void give_back(struct pcs_deep_stacks *deep, struct stack *stack)
{
    if (stack->rest.capacity > SHALLOW_REACH)
        pcs_buffer_free(&stack->rest);
    pthread_mutex_lock(&deep->held_lock);
    stack->next = deep->spare;
    deep->spare = stack;
    pthread_mutex_unlock(&deep->held_lock);
}

static void lend(const struct stack *stack, uint8_t *bytes, struct pcs_perf_sample *sample)
{
    if (sample->stack_size)
        memcpy(bytes, sample->stack, sample->stack_size);
    sample->stack = bytes;
    sample->stack_joined = stack->size - sample->stack_size;
    sample->stack_size = stack->size;
    sample->gap_start = stack->gap_start;
    sample->gap_end = stack->gap_end;
}

void pcs_deep_stacks_complete(struct pcs_deep_stacks *deep, uint32_t event,
                              struct pcs_perf_record *record)
{
    if (!deep->by_cpu || record->type != PERF_RECORD_SAMPLE || record->cpu >= PCS_MAX_CPUS ||
        !copies_stacks(deep->events, event))
        return;
    struct reader *reader = deep->by_cpu[record->cpu];
    for (struct stack *stack;
         reader && !record->sample.stack_joined && (stack = take(reader, record->time));) {
        uint8_t *bytes = pcs_buffer_reserve(&deep->lent, stack->size);
        pcs_delta_decode(&reader->decoded, &stack->rest, stack->sp, bytes);
        bool is_its_own = stack->time == record->time && stack->tid == record->tid &&
                          stack->sp == stack_pointer(&record->sample);
        if (is_its_own && stack->size > record->sample.stack_size)
            lend(stack, bytes, &record->sample);
        if (is_its_own && stack->has_red_zone)
            record->sample.red_zone = memcpy(deep->lent_red_zone, stack->red_zone, PCS_RED_ZONE);
        give_back(deep, stack);
    }
}

static void free_reader(struct reader *reader)
{
    pthread_kill(reader->thread, SIGIO);
    pthread_join(reader->thread, NULL);
    for (struct stack *stack; (stack = take(reader, UINT64_MAX));)
        give_back(reader->deep, stack);
    if (reader->at_hand)
        give_back(reader->deep, reader->at_hand);
    if (reader->stat >= 0)
        close(reader->stat);
    pcs_buffer_free(&reader->scratch);
    pcs_buffer_free(&reader->memory);
    pcs_delta_pages_free(&reader->encoded);
    pcs_delta_pages_free(&reader->decoded);
    free(reader);
}

void pcs_deep_stacks_free(struct pcs_deep_stacks *deep)
{
    if (!deep)
        return;
    deep->is_ending = true;
    for (size_t cpu = 0; deep->by_cpu && cpu < PCS_MAX_CPUS; cpu++)
        if (deep->by_cpu[cpu])
            free_reader(deep->by_cpu[cpu]);
    pcs_buffer_free(&deep->lent);
    for (struct stack *stack; (stack = deep->spare); free(stack)) {
        deep->spare = stack->next;
        pcs_buffer_free(&stack->rest);
    }
    free(deep->by_cpu);
    free(deep);
}

#include "sharing/meetings.h"

#include "base/clock.h"
#include "base/map.h"
#include "projection/data_source.h"
#include "sharing/bytes.h"

enum {
    RECENT_THREADS = 4, /* that a line remembers */
    LEAST_SWEEP = 1024,
};

#define LONGEST_SHORT_INTERVAL (50 * PCS_MILLISECOND)
#define MOST_BUSY_LATENESS 0.25
#define LEAST_JITTER (PCS_MILLISECOND / 100)
#define TRACER_STOP (250 * PCS_MICROSECOND) /* how long ptrace may hold a thread for a sample */
#define LONGEST_BURST (2 * PCS_MILLISECOND)
#define AT_ONCE (200 * PCS_MICROSECOND)    /* between two threads' hits */
#define COINCIDENCE (25 * PCS_MICROSECOND) /* too soon for a sampled thread to wake another */

/* A thread's timer samples have come on time from `since` to `last`: it has not left its CPU. */
struct run {
    uint64_t since, last, period;
    double lateness; /* of its last few samples, in periods */
    bool has_hits;
};

/* A thread's latest access to a line. */
struct touch {
    uint64_t time;
    uint32_t visitor, access, cpu;
    uint32_t order; /* among the line's touches; it may wrap around */
    bool watched;   /* by a watchpoint */
    bool is_hit, is_busy;
};

struct recent {
    struct touch touches[RECENT_THREADS]; /* the newest first, one for each thread */
};

struct visitor_key {
    uint32_t line, pid, tid;
};

/* A thread's latest sample on a line. */
struct visitor {
    uint64_t time;
    uint64_t interval; /* before that sample */
    uint32_t cpu, order;
    uint32_t samples; /* stops at 2 */
};

/* A thread's latest hits on a line, which came in quick succession. */
struct burst {
    uint64_t start;
    pcs_bytes used, written;
    bool was_visited, has_met;
};

struct pcs_meetings {
    struct pcs_map runs; /* by pid and tid */
    size_t sweep_at;
    bool has_timer;
    uint64_t stop_time; /* that each sample costs its thread, and that no period includes */

    PCS_VEC(struct recent) recents; /* by line */
    struct pcs_set visitor_keys;
    PCS_VEC(struct visitor) visitors;
    struct pcs_set burst_keys; /* of visitors' ids, since few have hits */
    PCS_VEC(struct burst) bursts;
};

struct pcs_meetings *pcs_meetings_new(void)
{
    struct pcs_meetings *meetings = PCS_NEW(struct pcs_meetings);
    meetings->visitor_keys.key_size = sizeof(struct visitor_key);
    meetings->burst_keys.key_size = sizeof(uint32_t);
    meetings->sweep_at = LEAST_SWEEP;
    return meetings;
}

void pcs_meetings_note_sampler(struct pcs_meetings *meetings, bool is_ptrace)
{
    meetings->stop_time = is_ptrace ? TRACER_STOP : 0;
}

void pcs_meetings_forget_cachelines(struct pcs_meetings *meetings)
{
    PCS_VEC_FREE(&meetings->recents);
    PCS_VEC_FREE(&meetings->visitors);
    PCS_VEC_FREE(&meetings->bursts);
    pcs_set_free(&meetings->visitor_keys);
    pcs_set_free(&meetings->burst_keys);
}

void pcs_meetings_free(struct pcs_meetings *meetings)
{
    pcs_meetings_forget_cachelines(meetings);
    pcs_map_free_objects(&meetings->runs);
    free(meetings);
}

static uint64_t thread_key(uint32_t pid, uint32_t tid)
{
    return (uint64_t)pid << 32 | tid;
}

static void forget_run(struct pcs_meetings *meetings, uint64_t thread)
{
    free(pcs_map_pointer(&meetings->runs, thread));
    pcs_map_remove(&meetings->runs, thread);
}

void pcs_meetings_exit(struct pcs_meetings *meetings, uint32_t pid, uint32_t tid)
{
    forget_run(meetings, thread_key(pid, tid));
}

/* Exit records can be lost. */
static void sweep_runs(struct pcs_meetings *meetings, uint64_t now)
{
    for (size_t i = meetings->runs.entries.count; i--;) {
        const struct pcs_map_entry *entry = &meetings->runs.entries.items[i];
        const struct run *run = entry->pointer;
        if (now - run->last > LONGEST_SHORT_INTERVAL)
            forget_run(meetings, entry->key);
    }
    meetings->sweep_at = PCS_MAX(meetings->runs.entries.count * 2, LEAST_SWEEP);
}

static void follow_run(struct pcs_meetings *meetings, struct pcs_visit *visit)
{
    if (meetings->runs.entries.count >= meetings->sweep_at)
        sweep_runs(meetings, visit->time);
    struct pcs_map_entry *entry = pcs_map_add(&meetings->runs, thread_key(visit->pid, visit->tid));
    uint64_t period = visit->sample->period;
    period += PCS_MIN(meetings->stop_time, period / 3);
    struct run *run = entry->pointer;
    if (!run) {
        run = entry->pointer = PCS_NEW(struct run);
        *run = (struct run){.since = visit->time, .lateness = 1};
    } else {
        uint64_t interval = visit->time - run->last;
        if (interval > period + PCS_MAX(period / 10, LEAST_JITTER))
            run->since = visit->time;
        double lateness = (double)interval / (double)PCS_MAX(period, 1) - 1;
        run->lateness += (PCS_MIN(lateness, 8) - run->lateness) / 8;
    }
    run->last = visit->time;
    run->period = period;
    visit->has_hits = run->has_hits;
    visit->running_since = run->since;
    visit->is_busy = run->lateness < MOST_BUSY_LATENESS;
}

void pcs_meetings_follow(struct pcs_meetings *meetings, struct pcs_visit *visit)
{
    if (visit->sampler == PCS_SAMPLER_TIMER) {
        meetings->has_timer = true;
        follow_run(meetings, visit);
    } else if (visit->sampler == PCS_SAMPLER_HIT) {
        /* The recorder, which has just set the breakpoint, may have held up the next sample. */
        struct run *run = pcs_map_pointer(&meetings->runs, thread_key(visit->pid, visit->tid));
        if (run)
            run->has_hits = true;
        visit->is_busy = !meetings->has_timer ||
                         (run && visit->time - run->last < 2 * run->period + LONGEST_BURST &&
                          (run->since < run->last || run->lateness < MOST_BUSY_LATENESS));
    }
}

static bool same_cpu(uint32_t a, uint32_t b)
{
    return a == b && a != PCS_UNKNOWN;
}

/* Weighs the interval between the owner's last sample on the line and this one, `touch`. */
static void close_interval(struct pcs_evidence *lines, uint32_t line, const struct recent *recent,
                           const struct visitor *owner, const struct touch *touch,
                           const struct pcs_visit *visit)
{
    struct pcs_intervals *intervals = pcs_evidence_intervals(lines, line);
    uint64_t interval = visit->time - owner->time;
    /* A thread that waits for its turn leaves an interval that is longer than the one before. */
    bool is_short = owner->samples > 1 && interval <= LONGEST_SHORT_INTERVAL &&
                    interval <= owner->interval + PCS_MAX(owner->interval / 4, LEAST_JITTER);
    bool running = interval <= LONGEST_SHORT_INTERVAL && visit->running_since <= owner->time;
    bool visited = false, parallel = false;
    for (const struct touch *other = recent->touches; other < recent->touches + RECENT_THREADS;
         other++) {
        if (!other->visitor || other->visitor == touch->visitor ||
            (int32_t)(other->order - owner->order) < 0)
            continue;
        visited = true;
        /*
         * A rare writer may wake on the owner's CPU, and serving a watchpoint delays the owner's
         * timer even on another. But an owner that is busy did not stop to wait for it.
         */
        bool slipped_in = other->watched && is_short && (running || visit->is_busy);
        running |= slipped_in;
        if (!slipped_in && (same_cpu(other->cpu, touch->cpu) || same_cpu(other->cpu, owner->cpu)))
            continue;
        parallel = true;
        if (visit->sampler == PCS_SAMPLER_TIMER && !other->is_hit && interval > COINCIDENCE) {
            intervals->coincident += visit->time - other->time <= COINCIDENCE;
            intervals->coincident_by_chance += COINCIDENCE / (double)interval;
        }
        if (is_short)
            pcs_evidence_add_meeting(lines, (struct pcs_meeting_key){touch->access, other->access},
                                     (struct pcs_meeting_counts){.met = 1, .firm = running});
    }
    intervals->visited += visited;
    intervals->queued += visited && !parallel;
    intervals->alone += is_short && !parallel;
    intervals->met += is_short && parallel;
    intervals->running += running && parallel;
    intervals->firm += is_short && running && parallel;
}

static struct burst *burst_of(struct pcs_meetings *meetings, uint32_t visitor)
{
    uint32_t id = pcs_set_add(&meetings->burst_keys, &visitor);
    PCS_VEC_EXTEND(&meetings->bursts, (size_t)id + 1);
    return &meetings->bursts.items[id];
}

/* How many hits a breakpoint gives is the recorder's choice, so each burst counts once. */
static void count_burst(struct pcs_evidence *lines, struct burst *burst, uint32_t access,
                        const struct pcs_visit *visit)
{
    if (!burst->start || visit->time - burst->start > LONGEST_BURST)
        *burst = (struct burst){.start = visit->time};
    const struct pcs_access_manner *manner = pcs_access_manner(lines, access);
    pcs_bytes bytes = pcs_byte_mask(manner->offset, manner->size);
    pcs_bytes written = pcs_op_of(visit->sample) >= PCS_OP_STORE ? bytes : 0;
    enum pcs_hit_kind kind =
        visit->sample->origin == PCS_ORIGIN_BREAKPOINT ? PCS_HIT_BREAKPOINT : PCS_HIT_WATCHPOINT;
    struct pcs_access_counts *counts = &lines->access_counts.items[access];
    counts->bursts[kind] += (float)!(burst->used & bytes);
    counts->writing_bursts[kind] += (float)(written && !(burst->written & bytes));
    burst->used |= bytes;
    burst->written |= written;
}

/* Breakpoints start together in all threads, so threads that use a line at once hit together. */
static void weigh_hit(struct pcs_evidence *lines, uint32_t line, const struct recent *recent,
                      struct burst *burst, const struct touch *touch)
{
    struct pcs_intervals *intervals = pcs_evidence_intervals(lines, line);
    for (const struct touch *other = recent->touches;
         other < recent->touches + RECENT_THREADS && other->visitor && !burst->has_met; other++) {
        if (other->visitor == touch->visitor)
            break; /* the rest came before this thread's last access */
        intervals->visited += !burst->was_visited;
        intervals->visited_bursts += !burst->was_visited;
        burst->was_visited = true;
        if (!other->is_hit || touch->time - other->time > AT_ONCE ||
            same_cpu(other->cpu, touch->cpu))
            continue;
        bool is_firm = touch->is_busy || other->is_busy;
        burst->has_met = true;
        intervals->met++;
        intervals->met_bursts++;
        intervals->running += is_firm;
        intervals->firm += is_firm;
        pcs_evidence_add_meeting(lines, (struct pcs_meeting_key){touch->access, other->access},
                                 (struct pcs_meeting_counts){.met = 1, .firm = is_firm});
    }
}

static void put_first(struct recent *recent, struct touch touch)
{
    size_t at = 0;
    while (at < RECENT_THREADS - 1 && recent->touches[at].visitor != touch.visitor)
        at++;
    memmove(recent->touches + 1, recent->touches, at * sizeof touch);
    recent->touches[0] = touch;
}

void pcs_meetings_add(struct pcs_meetings *meetings, struct pcs_evidence *lines, uint32_t access,
                      const struct pcs_visit *visit)
{
    const uint32_t line = pcs_access_key(lines, access)->line;
    struct visitor_key key = {.line = line, .pid = visit->pid, .tid = visit->tid};
    uint32_t id = pcs_set_add(&meetings->visitor_keys, &key);
    PCS_VEC_EXTEND(&meetings->visitors, (size_t)id + 1);
    PCS_VEC_EXTEND(&meetings->recents, (size_t)line + 1);
    struct visitor *visitor = &meetings->visitors.items[id];
    struct recent *recent = &meetings->recents.items[line];
    const struct touch touch = {
        .time = visit->time,
        .visitor = id,
        .access = access,
        .cpu = visit->sampler == PCS_SAMPLER_UNSTATED ? PCS_UNKNOWN : visit->sample->cpu,
        .order = recent->touches[0].order + 1,
        .watched =
            visit->sampler == PCS_SAMPLER_HIT && visit->sample->origin != PCS_ORIGIN_BREAKPOINT,
        .is_hit = visit->sampler == PCS_SAMPLER_HIT,
        .is_busy = visit->is_busy,
    };
    if (touch.is_hit) {
        struct burst *burst = burst_of(meetings, id);
        count_burst(lines, burst, access, visit);
        weigh_hit(lines, line, recent, burst, &touch);
    } else {
        if (visitor->samples && visit->time >= visitor->time)
            close_interval(lines, line, recent, visitor, &touch, visit);
        *visitor = (struct visitor){
            .time = visit->time,
            .interval = visit->time - visitor->time,
            .cpu = touch.cpu,
            .order = touch.order,
            .samples = PCS_MIN(visitor->samples + 1, 2),
        };
    }
    uint64_t latest = meetings->visitors.items[recent->touches[0].visitor].time;
    if (latest > visit->time && latest - visit->time > LEAST_JITTER)
        pcs_evidence_intervals(lines, line)->disordered++;
    put_first(recent, touch);
}

#include "sharing/verdict.h"

#include "base/map.h"
#include "sharing/bytes.h"

enum {
    LEAST_MEETINGS = 5, /* for a verdict of sharing */
    LEAST_SAMPLES = 8,  /* for `private` */
    LEAST_REPEATS = 3,  /* of an access, before it can raise an alarm */
    LEAST_BURSTS = 5,   /* of watchpoints, before they show what a thread does not use */
    LEAST_COINCIDENCES = 4,
    MOST_COMPARED = 64, /* threads, pair by pair */
    WELL_SAMPLED = 128,
    LEAST_CLASHES = 32, /* that chance would give, before their absence means anything */
    RARE = 8,           /* less than one in this many is taken for chance */
    STRAY = 32,         /* a byte with less than this part of its thread's busiest is a stray */
};

/* A thread's samples, and its bursts of each kind of hit, are on scales of their own. */
enum {
    BY_SAMPLES = PCS_HIT_KINDS,
    SCALES,
};

struct usage {
    uint64_t used[SCALES][PCS_LONGEST_CACHELINE], changed[SCALES][PCS_LONGEST_CACHELINE];
    uint64_t samples;                            /* that are no hits */
    uint64_t watchpoints[PCS_LONGEST_CACHELINE]; /* that were hit, by their first byte */
    uint64_t bursts;                             /* of watchpoints, at least */
    bool is_watched; /* so often that what the watchpoints did not see is rare */

    pcs_bytes habitual; /* all bytes but strays */
    pcs_bytes constant; /* those of them where the timer often finds it */
    pcs_bytes repeated; /* seen LEAST_REPEATS times */
    pcs_bytes written, often_written;
    pcs_bytes sampled_places; /* the first bytes of those that the timer saw repeatedly */
};

struct trial {
    const struct pcs_cacheline_evidence *evidence;
    struct pcs_map threads; /* to indexes in `usages` */
    struct usage *usages;
    bool roaming;      /* the bytes belong to tasks that move between the threads */
    pcs_bytes stripes; /* the first bytes of locks that one piece of code takes by turns */
};

enum conflict {
    CONFLICT_UNCLEAR,
    CONFLICT_NONE, /* nobody writes */
    CONFLICT_TRUE,
    CONFLICT_FALSE,
    CONFLICT_ONE_WAY, /* one thread's writes are for the other, but not the reverse */
    CONFLICT_STRIPES, /* both use all the locks, but now hold different ones */
    CONFLICT_COUNT,
};

static pcs_bytes sure_bytes(const struct pcs_cacheline_access *access)
{
    return pcs_byte_mask(access->offset, access->size);
}

/* Hardware samples have no size. They may be as wide as their alignment allows, up to a word. */
static pcs_bytes possible_bytes(const struct pcs_cacheline_access *access)
{
    uint32_t alignment = (access->offset | 8) & -(access->offset | 8);
    return pcs_byte_mask(access->offset, access->size ? access->size : alignment);
}

static uint64_t thread_of(const struct pcs_cacheline_access *access)
{
    return (uint64_t)access->pid << 32 | access->tid;
}

static struct usage *usage_of(const struct trial *trial, const struct pcs_cacheline_access *access)
{
    const struct pcs_map_entry *thread = pcs_map_find(&trial->threads, thread_of(access));
    return thread ? &trial->usages[thread->number] : NULL;
}

static void list_threads(struct trial *trial)
{
    for (size_t i = 0; i < trial->evidence->access_count; i++) {
        const struct pcs_cacheline_access *access = &trial->evidence->accesses[i];
        size_t count = trial->threads.entries.count;
        if (access->tid != PCS_UNKNOWN && !pcs_map_find(&trial->threads, thread_of(access)))
            pcs_map_add(&trial->threads, thread_of(access))->number = count;
    }
}

static uint64_t busiest_of(const uint64_t *counts)
{
    uint64_t busiest = 0;
    for (int byte = 0; byte < PCS_LONGEST_CACHELINE; byte++)
        busiest = PCS_MAX(busiest, counts[byte]);
    return busiest;
}

static pcs_bytes bytes_above(const uint64_t *counts, uint64_t floor)
{
    pcs_bytes bytes = 0;
    for (int byte = 0; byte < PCS_LONGEST_CACHELINE; byte++)
        bytes |= (pcs_bytes)(counts[byte] > floor) << byte;
    return bytes;
}

static void count_access(struct usage *usage, const struct pcs_cacheline_access *access)
{
    const uint64_t counts[SCALES] = {
        access->bursts[0], access->bursts[1], [BY_SAMPLES] = access->samples - access->watched};
    const uint64_t changes[SCALES] = {
        access->writing_bursts[0],
        access->writing_bursts[1], [BY_SAMPLES] = access->writes ? counts[BY_SAMPLES] : 0};
    usage->samples += counts[BY_SAMPLES];
    usage->watchpoints[access->offset] += counts[PCS_HIT_WATCHPOINT];
    if (counts[BY_SAMPLES] >= LEAST_REPEATS)
        usage->sampled_places |= pcs_byte_mask(access->offset, 1);
    if (access->writes)
        usage->written |= sure_bytes(access);
    for (pcs_bytes left = sure_bytes(access); left; left &= left - 1) {
        int byte = pcs_first_byte(left);
        uint64_t sightings = 0;
        for (int scale = 0; scale < SCALES; scale++) {
            sightings += usage->used[scale][byte] += counts[scale];
            usage->changed[scale][byte] += changes[scale];
        }
        if (sightings >= LEAST_REPEATS)
            usage->repeated |= (pcs_bytes)1 << byte;
    }
}

static uint64_t watchpoints_in(const struct usage *usage, pcs_bytes bytes)
{
    uint64_t count = 0;
    for (; bytes; bytes &= bytes - 1)
        count += usage->watchpoints[pcs_first_byte(bytes)];
    return count;
}

/*
 * The timer sees mostly the access that waits for the line, and seldom those that follow it. So
 * unless watchpoints have seen those, a few samples already show a habit. A single hit shows none.
 */
static void find_habits(struct usage *usage)
{
    /* Where a thread uses many places, no one of them is watched in every burst. */
    usage->bursts = PCS_MAX(busiest_of(usage->used[PCS_HIT_WATCHPOINT]),
                            watchpoints_in(usage, PCS_ALL_BYTES) / 3);
    usage->is_watched = usage->bursts >= LEAST_BURSTS;
    for (int scale = 0; scale < SCALES; scale++) {
        uint64_t busiest = busiest_of(usage->used[scale]), floor = PCS_MAX(busiest / RARE, 1);
        if (scale == BY_SAMPLES)
            floor = busiest / (usage->is_watched ? RARE : STRAY);
        usage->habitual |= bytes_above(usage->used[scale], floor);
        if (scale == BY_SAMPLES)
            usage->constant = bytes_above(usage->used[scale], busiest * 2 / 5);
        usage->often_written |= bytes_above(usage->changed[scale], floor);
    }
}

static void measure_usages(struct trial *trial)
{
    trial->usages = pcs_alloc(trial->threads.entries.count, sizeof *trial->usages);
    for (size_t i = 0; i < trial->evidence->access_count; i++) {
        const struct pcs_cacheline_access *access = &trial->evidence->accesses[i];
        struct usage *usage = usage_of(trial, access);
        if (usage && (access->reads || access->writes || (access->watched && access->size)))
            count_access(usage, access);
    }
    for (size_t i = 0; i < trial->threads.entries.count; i++)
        find_habits(&trial->usages[i]);
}

/* One call that exchanges several places of a line picks a lock from an array. */
static pcs_bytes find_stripes(const struct pcs_cacheline_evidence *evidence)
{
    struct pcs_set calls = {.key_size = 3 * sizeof(const char *)};
    PCS_VEC(pcs_bytes) places = {0};
    pcs_bytes stripes = 0;
    for (size_t i = 0; i < evidence->access_count; i++) {
        const struct pcs_cacheline_access *access = &evidence->accesses[i];
        if (access->atomic != PCS_ATOMIC_EXCHANGE)
            continue;
        uint32_t id = pcs_set_add(
            &calls, (const char *[]){access->symbol, access->srcline, access->function_srcline});
        PCS_VEC_EXTEND(&places, (size_t)id + 1);
        places.items[id] |= pcs_byte_mask(access->offset, 1);
        if (pcs_count_bytes(places.items[id]) > 1)
            stripes |= places.items[id];
    }
    pcs_set_free(&calls);
    PCS_VEC_FREE(&places);
    return stripes;
}

/*
 * Goroutines and the tasks of a pool take their bytes along to other threads. In time each thread
 * uses them all, but two that meet are on the same bytes far less often than chance would have it.
 */
static bool is_roaming(const struct trial *trial)
{
    double expected = 0, found = 0;
    for (size_t i = 0; i < trial->evidence->meeting_count; i++) {
        const struct pcs_meeting *meeting = &trial->evidence->meetings[i];
        const struct pcs_cacheline_access *owner = &trial->evidence->accesses[meeting->owner];
        const struct pcs_cacheline_access *other = &trial->evidence->accesses[meeting->other];
        const struct usage *usage = usage_of(trial, other);
        if (possible_bytes(owner) & possible_bytes(other))
            found += meeting->counts.met;
        if (usage && usage->samples && other->samples > other->watched)
            expected += meeting->counts.met * (double)usage->used[BY_SAMPLES][owner->offset] /
                        (double)usage->samples;
    }
    return expected >= LEAST_CLASHES && found * RARE < expected;
}

/*
 * The writer keeps taking the line from a thread that often does not look at what it wrote. A queue
 * is never both full and empty, so one of its ends looks in at most half of the bursts.
 */
static bool writes_past(const struct usage *writer, const struct usage *other)
{
    pcs_bytes bytes = writer->often_written;
    if (!(bytes & writer->repeated) || (bytes & other->constant))
        return false;
    uint64_t looks = watchpoints_in(other, bytes);
    for (pcs_bytes left = bytes; left; left &= left - 1) /* a wider access may begin before them */
        looks = PCS_MAX(looks, other->used[PCS_HIT_WATCHPOINT][pcs_first_byte(left)]);
    if (other->is_watched)
        return looks * 5 <= other->bursts * 3;
    /* A timer that finds a thread at several places would find it at one more that it always uses.
     */
    bool is_well_sampled =
        other->samples >= WELL_SAMPLED && pcs_count_bytes(other->sampled_places) >= LEAST_REPEATS;
    return looks == 0 &&
           (other->bursts >= LEAST_REPEATS || (is_well_sampled && !(bytes & other->habitual)));
}

/*
 * Two samples that met are a chance pick from all that their threads do. So they are judged by what
 * those threads do to the same bytes throughout: one that reads a lock's kind also takes the lock.
 */
static enum conflict classify(const struct trial *trial, const struct pcs_meeting *meeting)
{
    const struct pcs_cacheline_access *a = &trial->evidence->accesses[meeting->owner];
    const struct pcs_cacheline_access *b = &trial->evidence->accesses[meeting->other];
    const struct usage *of_a = usage_of(trial, a), *of_b = usage_of(trial, b);
    if (!of_a || !of_b)
        return CONFLICT_UNCLEAR;
    pcs_bytes bytes_a = sure_bytes(a), bytes_b = sure_bytes(b);
    pcs_bytes common = bytes_a & bytes_b;
    if (!trial->roaming)
        common |= (bytes_a & of_b->habitual) | (bytes_b & of_a->habitual);
    enum conflict conflict = CONFLICT_UNCLEAR;
    if (common & (of_a->written | of_b->written))
        conflict =
            writes_past(of_a, of_b) || writes_past(of_b, of_a) ? CONFLICT_ONE_WAY : CONFLICT_TRUE;
    else if (!(bytes_a & of_a->written) && !(bytes_b & of_b->written))
        return CONFLICT_NONE;
    else if ((bytes_a & of_a->repeated) && (bytes_b & of_b->repeated) &&
             !(possible_bytes(a) & possible_bytes(b)))
        return CONFLICT_FALSE;
    bool are_two_locks =
        !(bytes_a & bytes_b) && (bytes_a & trial->stripes) && (bytes_b & trial->stripes);
    return are_two_locks ? CONFLICT_STRIPES : conflict;
}

/* Bytes that the same threads write, and the same threads use, get the same key. */
static pcs_bytes group_key(const struct trial *trial, pcs_bytes bytes)
{
    uint64_t group = 0;
    pcs_bytes written = 0;
    for (size_t i = 0; i < trial->threads.entries.count; i++) {
        const struct usage *usage = &trial->usages[i];
        if (usage->habitual & bytes)
            group = group * 0x100000001b3U + pcs_hash_u64(2 * i + 1 + !(usage->written & bytes));
        written |= usage->written & bytes;
    }
    if (!written)
        return 0;
    return trial->roaming || (bytes & trial->stripes) ? bytes : group;
}

static bool is_false(enum conflict conflict)
{
    return conflict >= CONFLICT_FALSE;
}

/* Marks the accesses that the verdict is about, and for false sharing gives them their groups. */
static void assign_parts(const struct trial *trial, struct pcs_cacheline *line)
{
    const struct pcs_cacheline_evidence *evidence = trial->evidence;
    const bool separates = line->sharing == PCS_SHARING_FALSE;
    pcs_bytes involved = 0;
    for (size_t i = 0; i < evidence->meeting_count; i++) {
        const struct pcs_meeting *meeting = &evidence->meetings[i];
        const struct pcs_cacheline_access *both[] = {&evidence->accesses[meeting->owner],
                                                     &evidence->accesses[meeting->other]};
        enum conflict conflict = classify(trial, meeting);
        for (size_t side = 0;
             side < 2 && (separates ? is_false(conflict) : conflict == CONFLICT_TRUE); side++) {
            /* Whatever else the thread uses would keep the line moving if it stayed behind. */
            const struct usage *usage = usage_of(trial, both[side]);
            involved |= sure_bytes(both[side]);
            if (separates && conflict != CONFLICT_STRIPES)
                involved |= usage->habitual & usage->repeated;
        }
    }
    struct pcs_set groups = {.key_size = sizeof(pcs_bytes)};
    for (size_t i = 0; i < evidence->access_count; i++) {
        struct pcs_cacheline_access *access = &evidence->accesses[i];
        const struct usage *usage = usage_of(trial, access);
        pcs_bytes bytes = sure_bytes(access);
        access->is_contended = usage && (access->size || !access->watched) &&
                               (bytes & involved & usage->habitual) == bytes;
        if (access->is_contended && separates) {
            pcs_bytes group = group_key(trial, bytes);
            access->group = pcs_set_add(&groups, &group);
        }
    }
    line->group_count = groups.count;
    pcs_set_free(&groups);
}

/* Samples need not say whether they read or wrote. */
static bool has_reads(const struct pcs_cacheline_evidence *evidence)
{
    for (size_t i = 0; i < evidence->access_count; i++)
        if (evidence->accesses[i].reads)
            return true;
    return false;
}

/* Threads write several places of the line from one source line, as in an array of counters. */
static bool is_spread(const struct pcs_cacheline_evidence *evidence)
{
    const struct pcs_cacheline_access *first = NULL;
    for (size_t i = 0; i < evidence->access_count; i++) {
        const struct pcs_cacheline_access *access = &evidence->accesses[i];
        if (access->is_contended && access->writes && (!first || access->samples > first->samples))
            first = access;
    }
    for (size_t i = 0; first && i < evidence->access_count; i++) {
        const struct pcs_cacheline_access *access = &evidence->accesses[i];
        if (access->writes && access->offset != first->offset && access->symbol == first->symbol &&
            access->srcline == first->srcline && access->tid != first->tid)
            return true;
    }
    return false;
}

/* Some thread keeps writing the line, and another, which it may not have met, uses other bytes. */
static bool has_strangers(const struct trial *trial)
{
    const size_t count = PCS_MIN(trial->threads.entries.count, (size_t)MOST_COMPARED);
    for (const struct usage *a = trial->usages; a < trial->usages + count; a++)
        for (const struct usage *b = trial->usages; b < trial->usages + count; b++)
            if ((a->often_written & a->repeated) && b->repeated && !(a->habitual & b->habitual))
                return true;
    return false;
}

/* Threads that take turns are hardly ever sampled in the same instant, however often they sleep. */
static bool run_at_once(const struct pcs_intervals *intervals)
{
    return intervals->coincident >= LEAST_COINCIDENCES &&
           intervals->coincident * 2 >= intervals->coincident_by_chance;
}

/* The verdict from the meetings, which come too often to be chance; unknown if they give none. */
static void judge_meetings(struct pcs_cacheline *line, struct trial *trial)
{
    const struct pcs_cacheline_evidence *evidence = trial->evidence;
    const struct pcs_intervals *intervals = evidence->intervals;
    double met[CONFLICT_COUNT] = {0}, all_false = 0, firm_false = 0, on_same_bytes = 0;
    measure_usages(trial);
    trial->roaming = is_roaming(trial);
    trial->stripes = find_stripes(evidence);
    for (size_t i = 0; i < evidence->meeting_count; i++) {
        const struct pcs_meeting *meeting = &evidence->meetings[i];
        const struct pcs_cacheline_access *a = &evidence->accesses[meeting->owner];
        const struct pcs_cacheline_access *b = &evidence->accesses[meeting->other];
        enum conflict conflict = classify(trial, meeting);
        met[conflict] += meeting->counts.met;
        all_false += is_false(conflict) ? meeting->counts.met : 0;
        /* Threads that hold different locks are not waiting for each other, however they sleep. */
        if (is_false(conflict))
            firm_false += conflict == CONFLICT_STRIPES ? meeting->counts.met : meeting->counts.firm;
        if (conflict == CONFLICT_TRUE && (sure_bytes(a) & sure_bytes(b)))
            on_same_bytes += meeting->counts.met;
    }
    bool shows_true = met[CONFLICT_TRUE] + met[CONFLICT_ONE_WAY] >= LEAST_MEETINGS;
    bool shows_false =
        firm_false >= LEAST_MEETINGS && firm_false * RARE >= all_false &&
        (intervals->firm * RARE >= intervals->running || met[CONFLICT_STRIPES] * 2 > all_false);
    shows_false |= all_false >= LEAST_MEETINGS && run_at_once(intervals);
    double writing = met[CONFLICT_TRUE] + all_false + met[CONFLICT_UNCLEAR];

    /* With two locks on a line, only half the meetings are at different ones. */
    line->is_striped = met[CONFLICT_STRIPES] * 3 > writing;
    if (shows_false && (all_false * 2 > writing || line->is_striped))
        line->sharing = PCS_SHARING_FALSE;
    else if (met[CONFLICT_TRUE] >= LEAST_MEETINGS && met[CONFLICT_TRUE] >= all_false)
        line->sharing = PCS_SHARING_TRUE;
    else if (writing == 0 && met[CONFLICT_NONE] >= LEAST_MEETINGS && has_reads(evidence))
        line->sharing = PCS_SHARING_NO_WRITE_SEEN;
    if (line->sharing < PCS_SHARING_TRUE)
        return;

    assign_parts(trial, line);
    line->false_share = (all_false - met[CONFLICT_ONE_WAY] / 2) / (met[CONFLICT_TRUE] + all_false);
    line->mixed =
        shows_true && shows_false && PCS_MIN(line->false_share, 1 - line->false_share) * RARE >= 1;
    line->is_separable = line->false_share * RARE >= 1 || has_strangers(trial) ||
                         (is_spread(evidence) && on_same_bytes * 3 < met[CONFLICT_TRUE]);
}

static enum pcs_sharing judge_without_meetings(const struct pcs_cacheline *line,
                                               const struct pcs_cacheline_evidence *evidence)
{
    const struct pcs_intervals *intervals = evidence->intervals;
    uint64_t reads = 0, writes = 0;
    for (size_t i = 0; i < evidence->access_count; i++) {
        /* The hits of one burst are one piece of evidence. */
        const struct pcs_cacheline_access *access = &evidence->accesses[i];
        uint64_t sightings = pcs_sightings_of(access);
        reads += PCS_MIN(access->reads, sightings);
        writes += PCS_MIN(access->writes, PCS_MAX(sightings, 1));
    }
    if (line->crowded || PCS_MAX(reads, writes) < LEAST_SAMPLES)
        return PCS_SHARING_UNKNOWN;
    bool interleaved = intervals->visited >= 1 || intervals->disordered >= 1;
    if (line->threads > 1 && interleaved && !writes)
        return PCS_SHARING_NO_WRITE_SEEN;
    bool in_turns = intervals->alone >= LEAST_SAMPLES &&
                    intervals->met * RARE <= intervals->visited && intervals->disordered < 1;
    bool has_unseen_writer = intervals->hitm * STRAY > (double)reads;
    return (line->threads == 1 || in_turns) && !has_unseen_writer ? PCS_SHARING_PRIVATE
                                                                  : PCS_SHARING_UNKNOWN;
}

/* Samples that are far apart on a line can never meet, so they must not outvote the hits. */
static bool is_beyond_chance(const struct pcs_intervals *intervals)
{
    return intervals->met * RARE > intervals->visited ||
           (intervals->met_bursts >= LEAST_MEETINGS &&
            intervals->met_bursts * RARE > intervals->visited_bursts);
}

void pcs_sharing_judge(struct pcs_cacheline *line, const struct pcs_cacheline_evidence *evidence)
{
    if (evidence->access_count == 1) { /* most lines, so they are spared the map */
        line->threads = evidence->accesses[0].tid != PCS_UNKNOWN;
        line->sharing = judge_without_meetings(line, evidence);
        return;
    }
    struct trial trial = {.evidence = evidence};
    list_threads(&trial);
    line->threads = (uint32_t)trial.threads.entries.count;
    if (evidence->meeting_count && is_beyond_chance(evidence->intervals))
        judge_meetings(line, &trial);
    if (line->sharing == PCS_SHARING_UNKNOWN)
        line->sharing = judge_without_meetings(line, evidence);
    line->one_cpu = line->sharing == PCS_SHARING_PRIVATE &&
                    evidence->intervals->queued >= LEAST_MEETINGS &&
                    evidence->intervals->queued * 2 > evidence->intervals->visited;
    pcs_map_free(&trial.threads);
    free(trial.usages);
}

#include "sharing/overlay.h"

/* An access of one of the lines. */
struct part {
    const struct pcs_cacheline_access *access;
    double meetings; /* of its line */
    size_t number;   /* among the accesses of all lines, in their order */
};

double pcs_meetings_of(const struct pcs_judged *judged)
{
    return judged->evidence.intervals->met;
}

/* Unknown comes last. */
static int compare_texts(const char *a, const char *b)
{
    if (a == b)
        return 0;
    return a && b ? strcmp(a, b) : PCS_COMPARE(!a, !b);
}

int pcs_compare_accesses(const struct pcs_cacheline_access *a, const struct pcs_cacheline_access *b,
                         bool by_data)
{
    const uint32_t numbers[][2] = {
        {a->offset, b->offset}, {a->pid, b->pid}, {a->tid, b->tid}, {a->size, b->size}};
    for (size_t i = 0; i < PCS_COUNT(numbers); i++)
        if (numbers[i][0] != numbers[i][1])
            return PCS_COMPARE(numbers[i][0], numbers[i][1]);
    const char *const texts[][2] = {
        {a->symbol, b->symbol},     {a->srcline, b->srcline},
        {a->function, b->function}, {a->function_srcline, b->function_srcline},
        {a->field, b->field},       {a->variable, b->variable},
    };
    for (size_t i = 0; i < PCS_COUNT(texts) - (by_data ? 0 : 2); i++)
        if (texts[i][0] != texts[i][1])
            return compare_texts(texts[i][0], texts[i][1]);
    return 0;
}

void pcs_add_access(struct pcs_cacheline_access *sum, const struct pcs_cacheline_access *access)
{
    sum->reads += access->reads;
    sum->writes += access->writes;
    sum->samples += access->samples;
    sum->watched += access->watched;
    for (size_t kind = 0; kind < PCS_HIT_KINDS; kind++) {
        sum->bursts[kind] += access->bursts[kind];
        sum->writing_bursts[kind] += access->writing_bursts[kind];
    }
    if (!sum->atomic || access->atomic == PCS_ATOMIC_EXCHANGE)
        sum->atomic = access->atomic;
    if (!sum->field)
        sum->field = access->field;
    if ((!sum->object.type && access->object.type) || (!sum->object.alloc && access->object.alloc))
        sum->object = access->object;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    int order = pcs_compare_accesses(a->access, b->access, false);
    if (order || a->meetings != b->meetings)
        return order ? order : PCS_COMPARE(b->meetings, a->meetings);
    return pcs_compare_accesses(a->access, b->access, true);
}

/* Returns each part's index in the sum, by its number. The caller frees that. */
static uint32_t *sum_accesses(struct part *parts, size_t count, struct pcs_arena *arena,
                              struct pcs_cacheline_evidence *sum)
{
    if (count)
        qsort(parts, count, sizeof *parts, compare_parts);
    uint32_t *places = pcs_alloc(count + 1, sizeof *places), last = 0;
    for (size_t i = 1; i < count; i++)
        places[parts[i].number] = last +=
            pcs_compare_accesses(parts[i - 1].access, parts[i].access, false) != 0;
    sum->access_count = count ? last + 1 : 0;
    sum->accesses = pcs_arena_alloc(arena, sum->access_count * sizeof *sum->accesses);
    for (size_t i = 0; i < count; i++) {
        struct pcs_cacheline_access *access = &sum->accesses[places[parts[i].number]];
        if (i && places[parts[i].number] == places[parts[i - 1].number])
            pcs_add_access(access, parts[i].access);
        else
            *access = *parts[i].access;
        access->group = 0;
        access->is_contended = false;
    }
    return places;
}

static void add_intervals(struct pcs_intervals *sum, const struct pcs_intervals *intervals)
{
    sum->visited += intervals->visited;
    sum->met += intervals->met;
    sum->visited_bursts += intervals->visited_bursts;
    sum->met_bursts += intervals->met_bursts;
    sum->running += intervals->running;
    sum->firm += intervals->firm;
    sum->coincident += intervals->coincident;
    sum->coincident_by_chance += intervals->coincident_by_chance;
}

struct pcs_judged pcs_overlay(const struct pcs_judged *lines, const uint32_t *ids, size_t count,
                              struct pcs_arena *arena)
{
    PCS_VEC(struct part) parts = {0};
    const struct pcs_judged *best = &lines[ids[0]];
    uint32_t size = 0; /* they may be of several machines */
    struct pcs_intervals *intervals = pcs_arena_alloc(arena, sizeof *intervals);
    struct pcs_judged sum = {pcs_arena_alloc(arena, sizeof *sum.line), {.intervals = intervals}};
    for (size_t i = 0; i < count; i++) {
        const struct pcs_judged *next = &lines[ids[i]];
        for (size_t j = 0; j < next->evidence.access_count; j++) {
            struct part part = {&next->evidence.accesses[j], pcs_meetings_of(next), parts.count};
            PCS_VEC_PUSH(&parts, part);
        }
        sum.evidence.meeting_count += next->evidence.meeting_count;
        size = PCS_MAX(size, next->line->size);
        add_intervals(intervals, next->evidence.intervals);
        best = pcs_meetings_of(next) > pcs_meetings_of(best) ? next : best;
    }
    uint32_t *places = sum_accesses(parts.items, parts.count, arena, &sum.evidence);

    struct pcs_meeting *meeting =
        pcs_arena_alloc(arena, sum.evidence.meeting_count * sizeof *meeting);
    sum.evidence.meetings = meeting;
    for (size_t i = 0, first = 0; i < count; first += lines[ids[i++]].evidence.access_count) {
        const struct pcs_cacheline_evidence *next = &lines[ids[i]].evidence;
        for (size_t j = 0; j < next->meeting_count; j++)
            *meeting++ = (struct pcs_meeting){places[first + next->meetings[j].owner],
                                              places[first + next->meetings[j].other],
                                              next->meetings[j].counts};
    }
    *sum.line = (struct pcs_cacheline){
        .id = best->line->id,
        .label = best->line->label,
        .mapping = best->line->mapping,
        .named = best->line->named,
        .address = best->line->address,
        .size = size,
        .memory = best->line->memory,
        .accesses = sum.evidence.accesses,
        .access_count = sum.evidence.access_count,
    };
    pcs_sharing_judge(sum.line, &sum.evidence);
    free(places);
    PCS_VEC_FREE(&parts);
    return sum;
}

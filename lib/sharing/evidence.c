#include "sharing/evidence.h"

/* So that endless short-lived threads on one line cost no memory. */
enum {
    MAX_ACCESSES = 4096,
    MAX_MEETINGS = 4096
};

/* Evidence that has faded below this is forgotten. */
static const double LEAST_COUNT = 0.125;

void pcs_evidence_init(struct pcs_evidence *lines)
{
    *lines = (struct pcs_evidence){
        .keys.key_size = sizeof(struct pcs_cacheline_key),
        .manners.key_size = sizeof(struct pcs_access_manner),
        .accesses.key_size = sizeof(struct pcs_access_key),
        .meetings.key_size = sizeof(struct pcs_meeting_key),
        .delays.key_size = sizeof(struct pcs_delay_key),
    };
}

void pcs_evidence_free(struct pcs_evidence *lines)
{
    pcs_set_free(&lines->keys);
    pcs_set_free(&lines->manners);
    pcs_set_free(&lines->accesses);
    pcs_set_free(&lines->meetings);
    pcs_set_free(&lines->delays);
    PCS_VEC_FREE(&lines->delay_counts);
    PCS_VEC_FREE(&lines->states);
    PCS_VEC_FREE(&lines->intervals);
    PCS_VEC_FREE(&lines->access_counts);
    PCS_VEC_FREE(&lines->meeting_counts);
}

uint32_t pcs_evidence_add_cacheline(struct pcs_evidence *lines, const struct pcs_cacheline_key *key,
                                    bool *is_new)
{
    uint32_t line = pcs_set_add(&lines->keys, key);
    *is_new = line >= lines->states.count;
    PCS_VEC_EXTEND(&lines->states, (size_t)line + 1);
    PCS_VEC_EXTEND(&lines->intervals, 1);
    return line;
}

struct pcs_intervals *pcs_evidence_intervals(struct pcs_evidence *lines, uint32_t line)
{
    uint32_t *id = &lines->states.items[line].intervals;
    if (!*id) {
        *id = (uint32_t)lines->intervals.count;
        PCS_VEC_PUSH(&lines->intervals, (struct pcs_intervals){0});
    }
    return &lines->intervals.items[*id];
}

/* The key's id. A new key is counted in `*used`, or refused with 0 if that has reached `most`. */
static uint32_t add_within(struct pcs_set *set, const void *key, uint32_t *used, uint32_t most)
{
    if (*used >= most)
        return pcs_set_find(set, key);
    uint32_t before = set->count, id = pcs_set_add(set, key);
    *used += set->count - before;
    return id;
}

uint32_t pcs_evidence_add_access(struct pcs_evidence *lines, uint32_t line,
                                 struct pcs_access_manner manner,
                                 const struct pcs_access_counts *counts)
{
    struct pcs_cacheline_state *state = &lines->states.items[line];
    struct pcs_access_key key = {line, state->access_count < MAX_ACCESSES
                                           ? pcs_set_add(&lines->manners, &manner)
                                           : pcs_set_find(&lines->manners, &manner)};
    uint32_t own = add_within(&lines->accesses, &key, &state->access_count, MAX_ACCESSES), id = own;
    if (!own) {
        state->crowded = true;
        manner.pid = manner.tid = PCS_UNKNOWN;
        manner.frame = manner.caller = manner.site = 0;
        key.manner = pcs_set_add(&lines->manners, &manner);
        id = pcs_set_add(&lines->accesses, &key);
    }
    PCS_VEC_EXTEND(&lines->access_counts, (size_t)id + 1);
    struct pcs_access_counts *sum = &lines->access_counts.items[id];
    sum->samples += counts->samples;
    sum->watched += counts->watched;
    sum->reads += counts->reads;
    sum->writes += counts->writes;
    for (size_t kind = 0; kind < PCS_HIT_KINDS; kind++) {
        sum->bursts[kind] += counts->bursts[kind];
        sum->writing_bursts[kind] += counts->writing_bursts[kind];
    }
    return own;
}

void pcs_evidence_add_meeting(struct pcs_evidence *lines, struct pcs_meeting_key key,
                              struct pcs_meeting_counts counts)
{
    struct pcs_cacheline_state *line = &lines->states.items[pcs_access_key(lines, key.owner)->line];
    uint32_t id = add_within(&lines->meetings, &key, &line->meeting_count, MAX_MEETINGS);
    if (!id)
        return;
    PCS_VEC_EXTEND(&lines->meeting_counts, (size_t)id + 1);
    lines->meeting_counts.items[id].met += counts.met;
    lines->meeting_counts.items[id].firm += counts.firm;
}

void pcs_evidence_add_delay(struct pcs_evidence *lines, const struct pcs_delay_key *key,
                            struct pcs_delay_counts counts)
{
    uint32_t id = pcs_set_add(&lines->delays, key);
    PCS_VEC_EXTEND(&lines->delay_counts, (size_t)id + 1);
    lines->delay_counts.items[id].samples += counts.samples;
    lines->delay_counts.items[id].time += counts.time;
}

void pcs_project_access(struct pcs_projector *projector, struct pcs_access_manner *manner)
{
    manner->frame = pcs_project(projector, PCS_KIND_FRAME, manner->frame);
    manner->caller = pcs_project(projector, PCS_KIND_FRAME, manner->caller);
    manner->variable = pcs_project_exact_symbol(projector, manner->variable);
    manner->field = pcs_project(projector, PCS_KIND_STRING, manner->field);
    manner->type = pcs_project(projector, PCS_KIND_TYPE, manner->type);
    manner->alloc = pcs_project(projector, PCS_KIND_STACK, manner->alloc);
    manner->allocator = pcs_project(projector, PCS_KIND_STRING, manner->allocator);
}

static struct pcs_intervals scale_intervals(const struct pcs_intervals *intervals, double factor)
{
    return (struct pcs_intervals){
        .alone = intervals->alone * factor,
        .visited = intervals->visited * factor,
        .queued = intervals->queued * factor,
        .met = intervals->met * factor,
        .running = intervals->running * factor,
        .firm = intervals->firm * factor,
        .visited_bursts = intervals->visited_bursts * factor,
        .met_bursts = intervals->met_bursts * factor,
        .coincident = intervals->coincident * factor,
        .coincident_by_chance = intervals->coincident_by_chance * factor,
        .disordered = intervals->disordered * factor,
        .hitm = intervals->hitm * factor,
    };
}

uint32_t pcs_evidence_move_cacheline(struct pcs_evidence_move *move, uint32_t line)
{
    if (!line)
        return 0;
    if (!move->ids)
        move->ids = pcs_alloc((size_t)move->from->keys.count + 1, sizeof *move->ids);
    if (move->ids[line])
        return move->ids[line];

    struct pcs_cacheline_key key = *pcs_line_key(move->from, line);
    key.recording += move->first_recording;
    struct pcs_cacheline_state state = move->from->states.items[line];
    state.module = pcs_projector_awaits(move->projector, state.module)
                       ? pcs_project_exact_module(move->projector, state.module)
                       : 0;
    state.region = pcs_project(move->projector, PCS_KIND_REGION, state.region);
    const uint32_t intervals = state.intervals;
    state.access_count = state.meeting_count = state.intervals = 0;

    bool is_new; /* always, since no two stores hold the same recording */
    move->ids[line] = pcs_evidence_add_cacheline(move->to, &key, &is_new);
    move->to->states.items[move->ids[line]] = state;
    if (intervals)
        *pcs_evidence_intervals(move->to, move->ids[line]) =
            scale_intervals(&move->from->intervals.items[intervals], move->factor);
    return move->ids[line];
}

static uint32_t move_access(struct pcs_evidence_move *move, uint32_t id)
{
    struct pcs_projector *projector = move->projector;
    struct pcs_access_manner manner = *pcs_access_manner(move->from, id);
    const uint32_t line = pcs_access_key(move->from, id)->line;
    const struct pcs_cacheline_state *state = &move->from->states.items[line];
    const struct pcs_access_counts *counts = &move->from->access_counts.items[id];
    struct pcs_access_counts scaled = {
        .samples = counts->samples * move->factor,
        .watched = counts->watched * move->factor,
        .reads = counts->reads * move->factor,
        .writes = counts->writes * move->factor,
    };
    for (size_t kind = 0; kind < PCS_HIT_KINDS; kind++) {
        scaled.bursts[kind] = counts->bursts[kind] * (float)move->factor;
        scaled.writing_bursts[kind] = counts->writing_bursts[kind] * (float)move->factor;
    }
    if (!move->ids[line] || scaled.samples < LEAST_COUNT)
        return 0;
    if (!manner.variable)
        manner.variable = pcs_late_names_find(projector->names, state->module,
                                              state->module_offset + manner.offset, true);
    pcs_project_access(projector, &manner);
    return pcs_evidence_add_access(move->to, move->ids[line], manner, &scaled);
}

static void move_delay(struct pcs_evidence_move *move, uint32_t id)
{
    struct pcs_delay_key key = *(const struct pcs_delay_key *)pcs_set_key(&move->from->delays, id);
    struct pcs_delay_counts counts = move->from->delay_counts.items[id];
    counts.samples *= move->factor;
    counts.time *= move->factor;
    if (counts.samples < LEAST_COUNT)
        return;
    key.recording += move->first_recording;
    key.line = pcs_evidence_move_cacheline(move, key.line);
    key.frame = pcs_project(move->projector, PCS_KIND_FRAME, key.frame);
    pcs_evidence_add_delay(move->to, &key, counts);
}

void pcs_evidence_move_finish(struct pcs_evidence_move *move)
{
    const struct pcs_evidence *from = move->from;
    for (uint32_t id = 1; id <= from->delays.count; id++)
        move_delay(move, id);
    for (uint32_t id = 1; id <= from->accesses.count; id++) {
        const struct pcs_access_key *key = pcs_access_key(from, id);
        if (from->access_counts.items[id].watched * move->factor >= LEAST_COUNT)
            pcs_evidence_move_cacheline(move, key->line);
    }
    if (!move->ids)
        return;
    uint32_t *accesses = pcs_alloc((size_t)from->accesses.count + 1, sizeof *accesses);
    for (uint32_t id = 1; id <= from->accesses.count; id++)
        accesses[id] = move_access(move, id);

    for (uint32_t id = 1; id <= from->meetings.count; id++) {
        const struct pcs_meeting_key *old = pcs_set_key(&from->meetings, id);
        struct pcs_meeting_key key = {accesses[old->owner], accesses[old->other]};
        struct pcs_meeting_counts counts = from->meeting_counts.items[id];
        counts.met *= move->factor;
        counts.firm *= move->factor;
        if (key.owner && key.other && counts.met >= LEAST_COUNT)
            pcs_evidence_add_meeting(move->to, key, counts);
    }
    free(accesses);
    free(move->ids);
    move->ids = NULL;
}

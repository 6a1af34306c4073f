#include "sharing/tracker.h"

#include "base/map.h"
#include "calltree/user_code.h"
#include "projection/data_source.h"
#include "sharing/finding.h"
#include "sharing/meetings.h"

enum {
    MAX_INODES = 1 << 16,
    MAX_PROCESSES = 1 << 12,
    MOST_LIBRARY_FRAMES = 8,
    SHORTEST_LINE = 16,
    OWN_SITE = 1 << 30, /* marks the sites that are not the stream's */
};

enum ownership {
    NOT_JUDGED,
    OF_PROGRAM,
    OF_RUNTIME,
};

struct inode {
    uint64_t number;
    uint32_t major, minor;
};

struct pcs_tracker {
    uint32_t recording;
    uint16_t line_size;
    enum pcs_coverage coverage; /* of a thread that has had no hit */
    struct pcs_set inodes;
    PCS_VEC(uint64_t) first_generations; /* by id in `inodes` */
    struct pcs_map only_threads;         /* by pid: its one sampled tid, or PCS_UNKNOWN for more */
    struct pcs_meetings *meetings;
    PCS_VEC(uint8_t) ownerships; /* by frame, in this generation of the dictionary */
    uint64_t generation;
};

struct pcs_tracker *pcs_tracker_new(uint32_t recording)
{
    struct pcs_tracker *tracker = PCS_NEW(struct pcs_tracker);
    tracker->recording = recording;
    tracker->line_size = PCS_USUAL_CACHELINE;
    tracker->coverage = PCS_UNCOVERED;
    tracker->inodes.key_size = sizeof(struct inode);
    tracker->meetings = pcs_meetings_new();
    return tracker;
}

void pcs_tracker_forget_cachelines(struct pcs_tracker *tracker)
{
    pcs_meetings_forget_cachelines(tracker->meetings);
}

void pcs_tracker_free(struct pcs_tracker *tracker)
{
    if (!tracker)
        return;
    pcs_meetings_free(tracker->meetings);
    pcs_map_free(&tracker->only_threads);
    pcs_set_free(&tracker->inodes);
    PCS_VEC_FREE(&tracker->first_generations);
    PCS_VEC_FREE(&tracker->ownerships);
    free(tracker);
}

void pcs_tracker_note_breakpoints(struct pcs_tracker *tracker, bool is_partial)
{
    tracker->coverage = is_partial ? PCS_PASSED_OVER : PCS_COVERED;
}

void pcs_tracker_note_line_size(struct pcs_tracker *tracker, uint32_t size)
{
    if (size >= SHORTEST_LINE && __builtin_popcount(size) == 1)
        tracker->line_size = (uint16_t)PCS_MIN(size, (uint32_t)PCS_LONGEST_CACHELINE);
}

void pcs_tracker_note_sampler(struct pcs_tracker *tracker, bool is_ptrace)
{
    pcs_meetings_note_sampler(tracker->meetings, is_ptrace);
}

/*
 * Generation 0, unknown, means the inode's first known one. Calling that one 0 as well joins the
 * two, whichever of them is seen first.
 */
static uint64_t settle_generation(struct pcs_tracker *tracker, struct inode inode,
                                  uint64_t generation)
{
    if (!generation)
        return 0;
    uint32_t id = pcs_set_find(&tracker->inodes, &inode);
    if (!id && tracker->inodes.count < MAX_INODES) {
        id = pcs_set_add(&tracker->inodes, &inode);
        PCS_VEC_EXTEND(&tracker->first_generations, (size_t)id + 1);
        tracker->first_generations.items[id] = generation;
    }
    return id && tracker->first_generations.items[id] == generation ? 0 : generation;
}

void pcs_tracker_mmap(struct pcs_tracker *tracker, const struct pcs_mmap2 *mmap)
{
    settle_generation(tracker, (struct inode){mmap->inode, mmap->major, mmap->minor},
                      mmap->generation);
}

void pcs_tracker_exit(struct pcs_tracker *tracker, const struct pcs_fork *exit)
{
    pcs_meetings_exit(tracker->meetings, exit->pid, exit->tid);
    if (exit->pid == exit->tid)
        pcs_map_remove(&tracker->only_threads, exit->pid);
}

static struct pcs_cacheline_key line_key(struct pcs_tracker *tracker,
                                         const struct pcs_region *region,
                                         const struct pcs_visit *visit, uint64_t address)
{
    struct pcs_cacheline_key key = {
        .position = address,
        .space = region->space,
        .mode = visit->sample->mode,
        .recording = tracker->recording,
        .size = tracker->line_size,
    };
    if (region->space || region->kind == PCS_REGION_KERNEL)
        return key;
    if (region->kind != PCS_REGION_FILE) {
        key.inode = visit->pid; /* nothing says that another process sees the same bytes */
        return key;
    }
    key.in_file = true;
    key.position = address - region->start + region->pgoff;
    key.inode = region->inode;
    key.major = region->major;
    key.minor = region->minor;
    key.generation = settle_generation(
        tracker, (struct inode){region->inode, region->major, region->minor}, region->generation);
    return key;
}

static uint32_t find_line(struct pcs_tracker *tracker, struct pcs_evidence *lines,
                          struct pcs_projector *projector, const struct pcs_visit *visit,
                          uint64_t address)
{
    const struct pcs_region *region = pcs_dict_region(projector->from, visit->sample->region);
    struct pcs_cacheline_key key = line_key(tracker, region, visit, address);
    bool is_new;
    uint32_t line = pcs_evidence_add_cacheline(lines, &key, &is_new);
    struct pcs_cacheline_state *state = &lines->states.items[line];
    if (is_new) {
        state->address = address;
        state->file_offset = address - region->start + region->pgoff;
        state->region = pcs_project(projector, PCS_KIND_REGION, visit->sample->region);
        state->pid = visit->pid;
    }
    if (region->tid)
        state->stack_tid = (uint32_t)region->tid;
    if (is_new || (region->module && !state->module)) {
        state->module = pcs_project_exact_module(projector, region->module);
        state->module_offset = address - region->base;
    }
    state->address = PCS_MIN(state->address, address);
    return line;
}

/* A fault is a page's first use, and some accesses do not tell their bytes. None shows sharing. */
static bool is_evidence(const struct pcs_visit *visit)
{
    const struct pcs_sample *sample = visit->sample;
    bool is_decoded = sample->origin == PCS_ORIGIN_DECODED && visit->sampler == PCS_SAMPLER_TIMER;
    bool is_vague = !sample->size && (is_decoded || visit->sampler == PCS_SAMPLER_HIT);
    return sample->origin != PCS_ORIGIN_FAULT && !is_vague;
}

static struct pcs_access_counts counts_of(const struct pcs_visit *visit)
{
    const struct pcs_sample *sample = visit->sample;
    uint32_t op = is_evidence(visit) ? pcs_op_of(sample) : PCS_OP_UNKNOWN;
    /* The hardware reports a locked instruction as a load. */
    if (op == PCS_OP_LOAD && (pcs_data_src_of(sample) & PERF_MEM_S(LOCK, LOCKED)))
        op = PCS_OP_UPDATE;
    double count = (double)sample->count;
    return (struct pcs_access_counts){
        .samples = count,
        .watched = visit->sampler == PCS_SAMPLER_HIT ? count : 0,
        .reads = op == PCS_OP_LOAD || op == PCS_OP_UPDATE ? count : 0,
        .writes = op == PCS_OP_STORE || op == PCS_OP_UPDATE ? count : 0,
    };
}

static bool is_runtime(struct pcs_tracker *tracker, const struct pcs_dict *dict, pcs_frame_id frame)
{
    if (tracker->generation != dict->generation)
        PCS_VEC_FREE(&tracker->ownerships);
    tracker->generation = dict->generation;
    PCS_VEC_EXTEND(&tracker->ownerships, (size_t)frame + 1);
    uint8_t *known = &tracker->ownerships.items[frame];
    if (*known == NOT_JUDGED)
        *known = pcs_is_runtime_frame(dict, frame) ? OF_RUNTIME : OF_PROGRAM;
    return *known == OF_RUNTIME;
}

/* Every mutex is locked by the same instruction, so it is known by the code that asked. */
static pcs_frame_id users_caller(struct pcs_tracker *tracker, const struct pcs_dict *dict,
                                 pcs_frame_id frame, pcs_stack_id callers)
{
    if (!is_runtime(tracker, dict, frame))
        return 0;
    for (int left = MOST_LIBRARY_FRAMES; left && callers >= PCS_FIRST_STACK; left--) {
        const struct pcs_stack *call = pcs_dict_stack(dict, callers);
        if (!is_runtime(tracker, dict, call->frame))
            return call->frame;
        callers = call->parent;
    }
    return 0;
}

/* A sample that the recorder gave no site stands with the others at its instruction. */
static uint32_t own_site(const struct pcs_dict *dict, pcs_frame_id id)
{
    const struct pcs_frame *frame = pcs_dict_frame(dict, id);
    const char *path = pcs_module_path(dict, frame->module);
    return OWN_SITE |
           pcs_hash_u64(frame->offset + ((uint64_t)pcs_hash_bytes(path, strlen(path)) << 32));
}

/* Notes the part of an access that lies in one line. */
static uint32_t touch_line(struct pcs_tracker *tracker, struct pcs_evidence *lines,
                           struct pcs_projector *projector, const struct pcs_visit *visit,
                           uint32_t skipped)
{
    const struct pcs_sample *sample = visit->sample;
    const uint64_t address = sample->addr + skipped;
    const uint16_t offset = address & (tracker->line_size - 1U);
    const pcs_frame_id frame = sample->access ? sample->access : sample->frame;
    const uint32_t line = find_line(tracker, lines, projector, visit, address - offset);
    struct pcs_access_manner manner = {
        .offset = offset,
        .size = PCS_MIN(sample->size - skipped, (uint32_t)tracker->line_size - offset),
        .pid = visit->pid,
        .tid = visit->tid,
        .frame = frame,
        .caller = users_caller(tracker, projector->from, frame, sample->callers),
        .atomic = sample->atomic,
        .variable = sample->variable,
        .field = sample->field,
        .type = sample->type,
        .typeoff = sample->type ? sample->typeoff + skipped : 0,
        .is_indexed = sample->typestep != 0,
        .alloc = sample->alloc,
        .allocator = sample->allocator,
        .alloc_size = sample->alloc_size,
        .alloc_offset = sample->alloc_size ? sample->alloc_offset + skipped : 0,
    };
    if (visit->sampler == PCS_SAMPLER_HIT)
        manner.site = sample->site;
    else if (!sample->site)
        manner.site = own_site(projector->from, sample->frame);
    pcs_project_access(projector, &manner);

    struct pcs_access_counts counts = counts_of(visit);
    uint32_t access = pcs_evidence_add_access(lines, line, manner, &counts);
    if (pcs_data_src_of(sample) & PCS_DATA_SRC_HITM)
        pcs_evidence_intervals(lines, line)->hitm++;
    if (access && visit->tid != PCS_UNKNOWN && is_evidence(visit))
        pcs_meetings_add(tracker->meetings, lines, access, visit);
    return line;
}

/* A process could share lines once it has shown a second thread, or shared memory. */
static bool could_share(struct pcs_tracker *tracker, const struct pcs_dict *dict,
                        const struct pcs_visit *visit)
{
    if (tracker->only_threads.entries.count >= MAX_PROCESSES) /* exit records can be lost */
        pcs_map_free(&tracker->only_threads);
    uint64_t *only = &pcs_map_add(&tracker->only_threads, visit->pid)->number;
    const struct pcs_region *region = pcs_dict_region(dict, visit->sample->region);
    bool writes_shared = region->kind == PCS_REGION_FILE && !region->space &&
                         pcs_op_of(visit->sample) >= PCS_OP_STORE;
    *only = writes_shared || (*only && *only != visit->tid) ? PCS_UNKNOWN : visit->tid;
    return *only == PCS_UNKNOWN && visit->tid != PCS_UNKNOWN;
}

static void add_delay(struct pcs_tracker *tracker, struct pcs_evidence *lines,
                      struct pcs_projector *projector, const struct pcs_visit *visit, uint32_t line)
{
    const struct pcs_sample *sample = visit->sample;
    struct pcs_delay_key key = {
        .recording = tracker->recording,
        .pid = visit->pid,
        .site = sample->site,
        .line = sample->site ? line : 0,
        .reason = (uint16_t)PCS_MIN(sample->no_address, PCS_NO_ADDRESS_UNSUPPORTED),
        .has_address = line != 0,
        .coverage = visit->has_hits && tracker->coverage == PCS_PASSED_OVER ? PCS_COVERED
                                                                            : tracker->coverage,
    };
    /* Code that cannot be read, such as a JIT's, is one blind spot however it is spread. */
    bool is_located =
        !line && key.reason != PCS_NO_ADDRESS_NO_ACCESS && key.reason != PCS_NO_ADDRESS_NO_CODE;
    if (is_located && !key.site)
        key.site = own_site(projector->from, sample->frame);
    if (is_located)
        key.frame = pcs_project(projector, PCS_KIND_FRAME, sample->frame);
    pcs_evidence_add_delay(
        lines, &key, (struct pcs_delay_counts){(double)sample->count, (double)sample->period});
}

uint32_t pcs_tracker_sample(struct pcs_tracker *tracker, struct pcs_evidence *lines,
                            struct pcs_projector *projector, const struct pcs_record *record,
                            enum pcs_sampler sampler)
{
    const struct pcs_sample *sample = &record->sample;
    const struct pcs_thread *thread = pcs_dict_thread(projector->from, sample->thread);
    struct pcs_visit visit = {
        .sample = sample,
        .time = record->time,
        .pid = sample->thread ? thread->pid : PCS_UNKNOWN,
        .tid = sample->thread ? thread->tid : PCS_UNKNOWN,
        .sampler = sample->origin == PCS_ORIGIN_WATCH ? PCS_SAMPLER_HIT : sampler,
    };
    pcs_meetings_follow(tracker->meetings, &visit);

    uint32_t line = 0, room = tracker->line_size - (sample->addr & (tracker->line_size - 1U));
    if (sample->origin != PCS_ORIGIN_NONE && sample->origin != PCS_ORIGIN_FUTEX)
        line = touch_line(tracker, lines, projector, &visit, 0);
    if (line && sample->size > room)
        touch_line(tracker, lines, projector, &visit, room);
    if (visit.sampler == PCS_SAMPLER_TIMER && could_share(tracker, projector->from, &visit) &&
        sample->mode != PCS_MODE_KERNEL)
        add_delay(tracker, lines, projector, &visit, line);
    return line;
}

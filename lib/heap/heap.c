#include "heap/heap.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "heap/live.h"
#include "proc/proc.h"

/*
 * A sample is stamped some microseconds after its access. If that access gave the object up, as an
 * unlock does, another CPU may have freed it and allocated the next by then.
 */
#define STAMP_DELAY UINT64_C(30000)

enum {
    PENDING_SLOTS = 4096
};

enum state {
    STATE_UNSEEN, /* the recording did not see it start */
    STATE_SILENT, /* it has exec'd, and the library has not spoken */
    STATE_PRIVATE,
    STATE_TRACKED,
    STATE_COUNT,
};

struct code {
    uint64_t start, size, mapped;
};

struct process {
    uint32_t pid;
    enum state state;
    char comm[16];
    struct pcs_heap_live live;
    PCS_VEC(struct code) code; /* oldest first */
};

/* An allocation that has not been given to its process yet. */
struct pending {
    struct pcs_heap_head head;
    uint64_t callers[PCS_HEAP_DEPTH];
};

struct pcs_heap {
    struct pcs_heap_reader *reader;
    struct pcs_heap_log *log;
    uint64_t clock_offset; /* the log's times less the kernel's */
    uint64_t now;          /* this and all the times kept here are the log's */
    struct pcs_heap_sites sites;
    struct pcs_map processes;
    struct process *latest; /* that an event was applied to, or NULL */

    /* Most objects are freed before the next sample, and then need never be looked at. */
    struct pending pending[PENDING_SLOTS];
    uint64_t pending_slots[PENDING_SLOTS / 64]; /* a bit for each that is in use */

    /* The programs that have ended in each state. */
    struct {
        uint64_t count;
        char first[16];
    } ended[STATE_COUNT];
};

struct pcs_heap *pcs_heap_new(struct pcs_heap_reader *reader)
{
    struct pcs_heap *heap = PCS_NEW(struct pcs_heap);
    heap->reader = reader;
    heap->log = pcs_heap_reader_log(reader);
    heap->clock_offset = (uint64_t)pcs_proc_clock_offset();
    return heap;
}

static void forget(struct pcs_heap *heap, uint32_t pid)
{
    struct process *process = pcs_map_pointer(&heap->processes, pid);
    if (!process)
        return;
    if (*process->comm && !heap->ended[process->state].count++)
        memcpy(heap->ended[process->state].first, process->comm, sizeof process->comm);
    pcs_heap_live_clear(&process->live);
    PCS_VEC_FREE(&process->code);
    free(process);
    heap->latest = NULL;
    pcs_map_remove(&heap->processes, pid);
}

static void forget_all(struct pcs_heap *heap)
{
    while (heap->processes.entries.count)
        forget(heap, (uint32_t)heap->processes.entries.items[0].key);
}

void pcs_heap_free(struct pcs_heap *heap)
{
    if (!heap)
        return;
    forget_all(heap);
    pcs_map_free(&heap->processes);
    pcs_heap_sites_free(&heap->sites);
    free(heap);
}

static struct process *process_of(struct pcs_heap *heap, uint32_t pid)
{
    struct pcs_map_entry *entry = pcs_map_add(&heap->processes, pid);
    if (!entry->pointer) {
        struct process *process = entry->pointer = PCS_NEW(struct process);
        process->pid = pid;
        process->live.sites = &heap->sites;
    }
    return entry->pointer;
}

static bool may_have_lost_free(const struct pcs_heap *heap, const struct pcs_heap_object *object)
{
    return *pcs_heap_lost_free(heap->log, object->start) >= object->born;
}

/* A program can free behind our back, as with jemalloc's sdallocx. Reuse gives that away. */
static void add(struct pcs_heap *heap, struct process *process, const struct pcs_heap_event *event)
{
    const struct pcs_heap_object old = pcs_heap_live_add(&process->live, event);
    if (old.site && !may_have_lost_free(heap, &old))
        heap->sites.all.items[old.site].has_unseen_frees = true;
}

static void apply(struct pcs_heap *heap, const struct pcs_heap_event *event)
{
    const enum pcs_heap_call call = event->head.call;
    if (!heap->latest || heap->latest->pid != event->head.pid)
        heap->latest = process_of(heap, event->head.pid);
    struct process *process = heap->latest;
    process->state = call == PCS_HEAP_START_PRIVATE ? STATE_PRIVATE : STATE_TRACKED;
    if (call == PCS_HEAP_FREE)
        pcs_heap_live_remove(&process->live, event->head.address);
    else if (call < PCS_HEAP_FREE)
        pcs_heap_live_clear(&process->live); /* in case the exec record was lost */
    else if (call < PCS_HEAP_CALLS)
        add(heap, process, event);
}

static void apply_slot(struct pcs_heap *heap, size_t slot)
{
    const struct pending *pending = &heap->pending[slot];
    apply(heap, &(struct pcs_heap_event){pending->head, pending->callers});
}

static void apply_pending(struct pcs_heap *heap)
{
    for (size_t word = 0; word < PCS_COUNT(heap->pending_slots); word++)
        for (uint64_t *slots = &heap->pending_slots[word]; *slots; *slots &= *slots - 1)
            apply_slot(heap, word * 64 + (size_t)__builtin_ctzll(*slots));
}

static void take(void *context, const struct pcs_heap_event *event)
{
    struct pcs_heap *heap = context;
    const struct pcs_heap_head *head = &event->head;
    const uint32_t slot = pcs_hash_u64(head->address) % PENDING_SLOTS;
    const uint64_t bit = UINT64_C(1) << slot % 64;
    uint64_t *slots = &heap->pending_slots[slot / 64];
    struct pending *pending = &heap->pending[slot];
    if (head->call > PCS_HEAP_FREE) {
        if (*slots & bit)
            apply_slot(heap, slot);
        pending->head = *head;
        for (size_t i = 0; i < head->depth; i++)
            pending->callers[i] = event->callers[i];
        *slots |= bit;
    } else if (*slots & bit && pending->head.address == head->address &&
               pending->head.pid == head->pid) {
        *slots &= ~bit;
    } else {
        if (head->call != PCS_HEAP_FREE)
            apply_pending(heap);
        apply(heap, event);
    }
}

void pcs_heap_advance(struct pcs_heap *heap, uint64_t time)
{
    heap->now = time + heap->clock_offset;
    pcs_heap_read(heap->reader, heap->now, take, heap);
    apply_pending(heap);
}

void pcs_heap_fork(struct pcs_heap *heap, uint32_t pid, uint32_t parent)
{
    forget(heap, pid);
    const struct process *from = pcs_map_pointer(&heap->processes, parent);
    if (!from)
        return;
    struct process *to = process_of(heap, pid);
    pcs_heap_live_copy(&to->live, &from->live);
    for (size_t i = 0; i < from->code.count; i++)
        PCS_VEC_PUSH(&to->code, from->code.items[i]);
}

void pcs_heap_exec(struct pcs_heap *heap, uint32_t pid, const char *comm)
{
    forget(heap, pid);
    struct process *process = process_of(heap, pid);
    process->state = STATE_SILENT;
    snprintf(process->comm, sizeof process->comm, "%s", comm);
}

void pcs_heap_exit(struct pcs_heap *heap, uint32_t pid)
{
    forget(heap, pid);
    pcs_heap_reader_release(heap->reader, pid);
}

void pcs_heap_map_code(struct pcs_heap *heap, uint32_t pid, uint64_t start, uint64_t size)
{
    struct process *process = pcs_map_pointer(&heap->processes, pid);
    if (!process || !process->live.buckets.entries.count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < process->code.count; i++)
        if (process->code.items[i].start != start || process->code.items[i].size != size)
            process->code.items[kept++] = process->code.items[i];
    process->code.count = kept;
    PCS_VEC_PUSH(&process->code, (struct code){start, size, heap->now});
}

/* How many of the site's callers are still the code that they were when the object was born. */
static size_t lasting_depth(const struct process *process, const struct pcs_heap_site *site,
                            uint64_t born)
{
    size_t depth = site->depth;
    for (size_t i = process->code.count; i-- > 0 && process->code.items[i].mapped > born;)
        for (size_t level = 0; level < depth; level++)
            if (site->callers[level] - process->code.items[i].start < process->code.items[i].size)
                depth = level;
    return depth;
}

bool pcs_heap_find(const struct pcs_heap *heap, const struct pcs_heap_access *access,
                   struct pcs_heap_found *found)
{
    static const char *const names[PCS_HEAP_CALLS] = {
        [PCS_HEAP_MALLOC] = "malloc",
        [PCS_HEAP_CALLOC] = "calloc",
        [PCS_HEAP_REALLOC] = "realloc",
        [PCS_HEAP_REALLOCARRAY] = "reallocarray",
        [PCS_HEAP_ALIGNED_ALLOC] = "aligned_alloc",
        [PCS_HEAP_POSIX_MEMALIGN] = "posix_memalign",
        [PCS_HEAP_MEMALIGN] = "memalign",
        [PCS_HEAP_VALLOC] = "valloc",
        [PCS_HEAP_PVALLOC] = "pvalloc",
        [PCS_HEAP_STRDUP] = "strdup",
        [PCS_HEAP_STRNDUP] = "strndup",
        [PCS_HEAP_NEW] = "new",
        [PCS_HEAP_NEW_ARRAY] = "new[]",
    };
    const struct process *process = pcs_map_pointer(&heap->processes, access->pid);
    const struct pcs_heap_object *object =
        process ? pcs_heap_live_find(&process->live, access->address) : NULL;
    if (!object)
        return false;
    const struct pcs_heap_site *site = &heap->sites.all.items[object->site];
    const uint64_t delay = access->may_write && access->cpu != object->cpu ? STAMP_DELAY : 0;
    if (object->born + delay > access->time + heap->clock_offset || site->has_unseen_frees ||
        may_have_lost_free(heap, object))
        return false;
    *found = (struct pcs_heap_found){
        .size = object->size,
        .offset = access->address - object->start,
        .allocator = names[site->call],
        .callers = site->callers,
        .depth = lasting_depth(process, site, object->born),
    };
    return found->depth;
}

static void report_state(const struct pcs_heap *heap, enum state state, const char *why,
                         const struct pcs_notes *notes)
{
    const uint64_t count = heap->ended[state].count;
    char others[48] = "";
    if (count > 1)
        snprintf(others, sizeof others, " and %" PRIu64 " other program%s", count - 1,
                 pcs_plural(count - 1));
    if (count)
        pcs_note(notes, "--alloc has no sites for %s%s: %s", heap->ended[state].first, others, why);
}

bool pcs_heap_report(struct pcs_heap *heap, const struct pcs_notes *notes)
{
    forget_all(heap);
    report_state(heap, STATE_SILENT,
                 "it is static, has a sanitizer's malloc, runs as another user or in another "
                 "namespace, or was started without our LD_PRELOAD",
                 notes);
    report_state(heap, STATE_PRIVATE, "it has a private allocator in place of malloc", notes);
    const uint64_t lost = heap->log->lost;
    if (lost)
        pcs_note(notes,
                 "--alloc lost %" PRIu64 " allocations and frees, whose objects have no site; the "
                 "recorder fell behind, or a process forked into another namespace",
                 lost);
    return lost || heap->ended[STATE_SILENT].count || heap->ended[STATE_PRIVATE].count;
}

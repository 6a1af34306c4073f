#include "heap/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/clock.h"
#include "base/vec.h"

enum {
    USUAL_BACKLOG = 8 << 20
};

struct site {
    uint8_t call, depth;
    uint64_t callers[PCS_HEAP_DEPTH];
};

struct cursor {
    uint32_t chunk, at, end;
    struct site *sites; /* by slot, once a kept lane has been written */
    bool has_event;
    struct pcs_heap_event event; /* the lane's next */
};

struct pcs_heap_reader {
    int fd;
    struct pcs_heap_log *log;
    struct cursor cursors[PCS_HEAP_LANES];
};

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

struct reading {
    uint64_t time, ticks;
};

/* The best of a few tries, since any one may be interrupted. */
static struct reading read_both_clocks(void)
{
    struct reading best = {0};
    for (uint64_t tries = 0, least = UINT64_MAX; tries < 8; tries++) {
        const uint64_t before = PCS_NATIVE_TICKS(), time = pcs_clock_now();
        const uint64_t spread = PCS_NATIVE_TICKS() - before;
        if (spread < least) {
            least = spread;
            best = (struct reading){time, before + spread / 2};
        }
    }
    return best;
}

static uint64_t measure_tick(void)
{
    const struct reading first = read_both_clocks();
    usleep(1000);
    const struct reading last = read_both_clocks();
    if (last.ticks <= first.ticks)
        return 0;
    return (uint64_t)((double)(last.time - first.time) / (double)(last.ticks - first.ticks) *
                      0x1p32);
}

struct pcs_heap_reader *pcs_heap_reader_new(struct pcs_error *error)
{
    static const char *const namespaces[] = {PCS_HEAP_NAMESPACES};
    struct pcs_heap_log *log = MAP_FAILED;
    int fd = memfd_create(PCS_HEAP_LOG_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && ftruncate(fd, sizeof *log) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (log == MAP_FAILED) {
        pcs_error_set_errno(error, "cannot make %zu MiB of shared memory", sizeof *log >> 20);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct pcs_heap_reader *reader = PCS_NEW(struct pcs_heap_reader);
    reader->fd = fd;
    reader->log = log;
    /* The program need then only map the pages that it is most likely to fill. */
    memset(&log->chunks[PCS_HEAP_LANES], 0, USUAL_BACKLOG);
    log->tick_length = measure_tick();
    for (size_t i = 0; i < PCS_COUNT(namespaces); i++)
        log->namespaces[i] = inode_of(namespaces[i]);
    for (uint32_t lane = 0; lane < PCS_HEAP_LANES; lane++) {
        log->lanes[lane].chunk = reader->cursors[lane].chunk = lane;
        log->taken[lane / 64] = UINT64_MAX;
    }
    return reader;
}

void pcs_heap_reader_free(struct pcs_heap_reader *reader)
{
    if (!reader)
        return;
    reader->log->is_closed = true;
    munmap(reader->log, sizeof *reader->log);
    close(reader->fd);
    for (size_t lane = 0; lane < PCS_HEAP_KEPT_LANES; lane++)
        free(reader->cursors[lane].sites);
    free(reader);
}

struct pcs_heap_log *pcs_heap_reader_log(const struct pcs_heap_reader *reader)
{
    return reader->log;
}

char *pcs_heap_reader_address(const struct pcs_heap_reader *reader)
{
    char *path = pcs_format("/proc/%d/fd/%d", getpid(), reader->fd);
    char *address = pcs_format("%" PRIu64 ":%s", inode_of(path), path);
    free(path);
    return address;
}

/* Finds more words to read, in this chunk or the next. */
static bool refill(struct pcs_heap_log *log, size_t lane, struct cursor *cursor)
{
    for (int tries = 0; tries < 2; tries++) {
        const struct pcs_heap_chunk *chunk = &log->chunks[cursor->chunk];
        const bool has_moved_on = log->lanes[lane].chunk != cursor->chunk;
        const uint32_t used = chunk->used;
        cursor->end = PCS_MIN(used, (uint32_t)PCS_HEAP_CHUNK_WORDS);
        if (cursor->at + PCS_HEAP_BRIEF_WORDS <= cursor->end)
            return true;
        /* The program can overwrite the chain. A cycle would lead to a chunk that was freed. */
        const uint32_t done = cursor->chunk, next = chunk->next % PCS_HEAP_CHUNKS;
        if (!has_moved_on || next == done || !(log->taken[next / 64] >> next % 64 & 1))
            break;
        cursor->chunk = next;
        cursor->at = cursor->end = 0;
        log->taken[done / 64] &= ~(UINT64_C(1) << done % 64);
    }
    return false;
}

static void load_whole(struct cursor *cursor, const uint64_t *words)
{
    struct pcs_heap_head *head = &cursor->event.head;
    memcpy(head, words, sizeof *head);
    cursor->at += PCS_HEAP_HEAD_WORDS;
    head->depth = PCS_MIN(head->depth, PCS_MIN(PCS_HEAP_DEPTH, cursor->end - cursor->at));
    cursor->event.callers = words + PCS_HEAP_HEAD_WORDS;
    cursor->at += head->depth;
    if (!cursor->sites || !head->depth)
        return;
    uint64_t hash = head->call;
    for (size_t i = 0; i < head->depth; i++)
        hash = pcs_heap_hash_caller(hash, cursor->event.callers[i]);
    struct site *site = &cursor->sites[pcs_heap_slot_of(hash)];
    site->call = head->call;
    site->depth = head->depth;
    memcpy(site->callers, cursor->event.callers, head->depth * sizeof *site->callers);
}

static void load_brief(struct cursor *cursor, struct pcs_heap_brief brief)
{
    static const struct site of_free = {.call = PCS_HEAP_FREE};
    const size_t slot = brief.slot - PCS_HEAP_BRIEF;
    const bool is_known = cursor->sites && slot < PCS_HEAP_SITE_SLOTS && cursor->sites[slot].depth;
    const struct site *site = is_known ? &cursor->sites[slot] : &of_free;
    struct pcs_heap_head *head = &cursor->event.head;
    head->time += (uint64_t)(int32_t)(brief.time - (uint32_t)head->time);
    head->address = brief.address;
    head->size = brief.size;
    head->call = site->call;
    head->depth = site->depth;
    cursor->event.callers = site->callers;
    cursor->at += PCS_HEAP_BRIEF_WORDS;
}

static bool load_event(struct pcs_heap_reader *reader, struct cursor *cursor)
{
    const size_t lane = (size_t)(cursor - reader->cursors);
    if (cursor->at + PCS_HEAP_BRIEF_WORDS > cursor->end && !refill(reader->log, lane, cursor))
        return cursor->has_event = false;
    if (!cursor->sites && lane < PCS_HEAP_KEPT_LANES)
        cursor->sites = pcs_alloc(PCS_HEAP_SITE_SLOTS, sizeof *cursor->sites);
    const uint64_t *words = reader->log->chunks[cursor->chunk].words + cursor->at;
    const uint64_t previous = cursor->event.head.time;
    struct pcs_heap_brief brief;
    memcpy(&brief, words, sizeof brief);
    if (brief.slot >= PCS_HEAP_BRIEF)
        load_brief(cursor, brief);
    else if (cursor->at + PCS_HEAP_HEAD_WORDS <= cursor->end)
        load_whole(cursor, words);
    else
        return cursor->has_event = false;
    /* The counter is some nanoseconds off, so a new reading of the clock may step back. */
    cursor->event.head.time = PCS_MAX(cursor->event.head.time, previous);
    return cursor->has_event = true;
}

static void sift_down(struct cursor **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child +=
            child + 1 < count && heap[child + 1]->event.head.time < heap[child]->event.head.time;
        if (heap[at]->event.head.time <= heap[child]->event.head.time)
            break;
        struct cursor *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

void pcs_heap_read(struct pcs_heap_reader *reader, uint64_t time, pcs_heap_visitor *visit,
                   void *context)
{
    struct cursor *heap[PCS_HEAP_LANES];
    size_t count = 0;
    const uint64_t used = reader->log->lanes_used;
    for (size_t lane = 0; lane < PCS_MIN(used, PCS_HEAP_LANES); lane++) {
        struct cursor *cursor = &reader->cursors[lane];
        if ((cursor->has_event || load_event(reader, cursor)) && cursor->event.head.time <= time)
            heap[count++] = cursor;
    }
    for (size_t at = count / 2; at-- > 0;)
        sift_down(heap, count, at);
    while (count) {
        visit(context, &heap[0]->event);
        if (!load_event(reader, heap[0]) || heap[0]->event.head.time > time)
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
}

void pcs_heap_reader_release(struct pcs_heap_reader *reader, uint32_t pid)
{
    for (size_t lane = 0; lane < PCS_HEAP_LANES; lane++) {
        if (reader->log->lanes[lane].writer != pid)
            continue;
        reader->log->lanes[lane].keeper = 0;
        reader->log->lanes[lane].writer = 0;
    }
}

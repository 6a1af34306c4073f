/*
 * The memory that pcap-rec --alloc shares with every process that it launches. The preloaded
 * library writes each allocation and free here, and never waits: with no room, the event is lost.
 *
 * A lane is a queue of chunks. Taking one needs a locked instruction, so a thread may keep one of
 * the first few until its process ends. The other threads take their CPU's lane for each event, or
 * the next that is free. The lowest free chunk is always used, so the memory in use follows the
 * recorder's backlog.
 */
#ifndef PCS_HEAP_LOG_H
#define PCS_HEAP_LOG_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/index.h"

/* Its value is the log's inode number, a colon, and its path. */
#define PCS_HEAP_VARIABLE "PCAP_ALLOC_LOG"

/* A process must share these with the recorder, or its pid and times would mean something else. */
#define PCS_HEAP_NAMESPACES "/proc/self/ns/pid", "/proc/self/ns/time"

enum {
    PCS_HEAP_DEPTH = 16, /* unoptimized C++ and Rust reach malloc through a dozen frames */
    PCS_HEAP_LANES = 512,
    PCS_HEAP_KEPT_LANES = 32,
    PCS_HEAP_SITE_SLOTS = 1024,
    PCS_HEAP_CHUNKS = 4096,
    PCS_HEAP_CHUNK_WORDS = 8191,
    PCS_HEAP_LOSS_SLOTS = 1 << 18,
};

enum pcs_heap_call {
    PCS_HEAP_START,         /* a new program has loaded the library */
    PCS_HEAP_START_PRIVATE, /* the same, but it has a malloc of its own, so nothing follows */
    PCS_HEAP_FREE,

    PCS_HEAP_MALLOC,
    PCS_HEAP_CALLOC,
    PCS_HEAP_REALLOC,
    PCS_HEAP_REALLOCARRAY,
    PCS_HEAP_ALIGNED_ALLOC,
    PCS_HEAP_POSIX_MEMALIGN,
    PCS_HEAP_MEMALIGN,
    PCS_HEAP_VALLOC,
    PCS_HEAP_PVALLOC,
    PCS_HEAP_STRDUP,
    PCS_HEAP_STRNDUP,
    PCS_HEAP_NEW,
    PCS_HEAP_NEW_ARRAY,
    PCS_HEAP_CALLS,
};

/*
 * An allocation is stamped and published after the allocator returns, and a free before it is
 * called. So two lives of one address never overlap, in whatever lanes they are written.
 */
struct pcs_heap_head {
    uint64_t time; /* CLOCK_MONOTONIC */
    uint64_t address, size;
    uint32_t pid;
    uint16_t cpu;
    uint8_t call;  /* enum pcs_heap_call */
    uint8_t depth; /* this many return addresses follow, innermost first */
};

/*
 * The log pushes the program's own data out of the processor's cache, so most events of a kept lane
 * have this short form. The pid and the CPU are those of the event before. The call and the callers
 * are those of the lane's latest whole allocation that had the same slot.
 */
struct pcs_heap_brief {
    uint32_t time; /* the low bits */
    uint16_t size;
    uint16_t slot; /* plus PCS_HEAP_BRIEF, a bit that no head's time has */
    uint64_t address;
};

enum {
    PCS_HEAP_HEAD_WORDS = sizeof(struct pcs_heap_head) / sizeof(uint64_t),
    PCS_HEAP_BRIEF_WORDS = sizeof(struct pcs_heap_brief) / sizeof(uint64_t),
    PCS_HEAP_BRIEF = 1 << 15,
    PCS_HEAP_SLOT_OF_FREE = PCS_HEAP_SITE_SLOTS,
};

/* A site's hash starts as its call, and takes in each caller. */
static inline uint64_t pcs_heap_hash_caller(uint64_t hash, uint64_t caller)
{
    return ((hash << 32 | hash >> 32) ^ caller) * 0x9e3779b97f4a7c15U;
}

static inline uint16_t pcs_heap_slot_of(uint64_t hash)
{
    return (uint16_t)(hash / (UINT64_MAX / PCS_HEAP_SITE_SLOTS + 1));
}

/* An event as it is read. */
struct pcs_heap_event {
    struct pcs_heap_head head;
    const uint64_t *callers;
};

struct pcs_heap_chunk {
    _Atomic uint32_t used; /* in words */
    uint32_t next;         /* valid once the lane has moved on */
    uint64_t words[PCS_HEAP_CHUNK_WORDS];
};

struct pcs_heap_lane {
    _Alignas(128) _Atomic uint32_t writer; /* the pid that holds the lane, or 0 */
    _Atomic uint32_t chunk;                /* lane N begins with chunk N */
    _Atomic uint64_t keeper;               /* its pthread_t, but 0 while it writes */
    uint64_t time, ticks; /* a recent reading of the clock, and of the cheaper counter */
    uint16_t cpu;         /* where that reading was taken */
};

struct pcs_heap_log {
    uint64_t namespaces[2];      /* their inode numbers, or 0 where the kernel has none */
    uint64_t tick_length;        /* in 2^-32 ns; 0 if there is no counter */
    _Atomic uint32_t is_closed;  /* the recorder has gone */
    _Atomic uint64_t lanes_used; /* no higher one has been written */
    struct pcs_heap_lane lanes[PCS_HEAP_LANES];
    _Atomic uint64_t taken[PCS_HEAP_CHUNKS / 64]; /* a bit for each chunk */
    _Atomic uint64_t lost;
    uint64_t sites[PCS_HEAP_KEPT_LANES][PCS_HEAP_SITE_SLOTS]; /* the hash of each slot's latest */

    /* When a free was last lost, by a hash of its address. Other objects keep their sites. */
    _Atomic uint64_t lost_frees[PCS_HEAP_LOSS_SLOTS];
    _Alignas(4096) struct pcs_heap_chunk chunks[PCS_HEAP_CHUNKS];
};

static inline _Atomic uint64_t *pcs_heap_lost_free(struct pcs_heap_log *log, uint64_t address)
{
    return &log->lost_frees[pcs_hash_u64(address) % PCS_HEAP_LOSS_SLOTS];
}

#endif

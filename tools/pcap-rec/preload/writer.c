/* Writes events into the log. It makes system calls itself, since libc's may be interposed. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/clock.h"
#include "preload.h"

/* Stands for a pid that the recorder would take for another process. */
#define FOREIGN UINT32_MAX

#define USUALLY(condition) __builtin_expect(condition, true)

enum {
    TICKS_BETWEEN_READINGS = 1 << 17,
    TICKS_OF_A_READING = 300, /* one that took longer was interrupted */
    CLOCK_ERROR = 1000,       /* in nanoseconds, at most */
    PREFETCH_BYTES = 256,
};

static struct pcs_heap_log *shared;
static _Atomic bool is_open;
static _Atomic uint32_t *known_pid; /* on a page that every kind of fork wipes */
static int (*read_clock)(clockid_t, struct timespec *);

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : 0;
}

static uint32_t learn_pid(void)
{
    static const char *const namespaces[] = {PCS_HEAP_NAMESPACES};
    const int saved = errno;
    uint32_t pid = (uint32_t)syscall(SYS_getpid);
    for (size_t i = 0; i < sizeof namespaces / sizeof *namespaces; i++)
        if (inode_of(namespaces[i]) != shared->namespaces[i])
            pid = FOREIGN;
    errno = saved;
    *known_pid = pid;
    return pid;
}

static void raise_to(_Atomic uint64_t *word, uint64_t value)
{
    uint64_t seen = atomic_load_explicit(word, memory_order_relaxed);
    while (seen < value && !atomic_compare_exchange_weak(word, &seen, value))
        continue;
}

/* Moves the lane on to the lowest free chunk. NULL if there is none. */
static struct pcs_heap_chunk *extend(struct pcs_heap_lane *lane, struct pcs_heap_chunk *full)
{
    for (uint32_t i = 0; i < PCS_HEAP_CHUNKS / 64; i++) {
        uint64_t taken = shared->taken[i];
        while (~taken) {
            uint32_t bit = (uint32_t)__builtin_ctzll(~taken), index = i * 64 + bit;
            if (!atomic_compare_exchange_weak(&shared->taken[i], &taken, taken | 1ULL << bit))
                continue;
            /* A read maps sixteen pages at once, and a write only one. */
            (void)*(volatile uint64_t *)&shared->chunks[index].words[PCS_HEAP_CHUNK_WORDS - 1];
            shared->chunks[index].used = 0;
            full->next = index;
            lane->chunk = index;
            return &shared->chunks[index];
        }
    }
    return NULL;
}

static uint64_t now(void)
{
    struct timespec time;
    read_clock(CLOCK_MONOTONIC, &time);
    return pcs_nanoseconds(time);
}

/* The clock costs more than most allocations, so between readings the time is counted in ticks. */
static inline bool count_time(const struct pcs_heap_lane *lane, uint64_t *time)
{
    const uint64_t passed = PCS_NATIVE_TICKS() - lane->ticks;
    *time = lane->time + (passed * shared->tick_length >> 32);
    return passed < TICKS_BETWEEN_READINGS && shared->tick_length;
}

static uint64_t stamp(struct pcs_heap_lane *lane)
{
    uint64_t time;
    if (count_time(lane, &time))
        return time;
    const uint64_t ticks = PCS_NATIVE_TICKS();
    lane->time = now();
    const uint64_t spread = PCS_NATIVE_TICKS() - ticks;
    lane->ticks = spread < TICKS_OF_A_READING ? ticks + spread / 2 : 0;
    lane->cpu = (uint16_t)sched_getcpu();
    return lane->time;
}

static bool try_lane(struct pcs_heap_lane *lane, uint32_t pid)
{
    uint32_t nobody = 0;
    if (atomic_load_explicit(&lane->writer, memory_order_relaxed) ||
        !atomic_compare_exchange_strong(&lane->writer, &nobody, pid))
        return false;
    raise_to(&shared->lanes_used, (uint64_t)(lane - shared->lanes) + 1);
    return true;
}

static inline struct pcs_heap_lane *lane_to_keep(uint32_t pid)
{
    const uint64_t mixed = (PCS_NATIVE_THREAD() + pid) * 0x9e3779b97f4a7c15U;
    return &shared->lanes[mixed / (UINT64_MAX / PCS_HEAP_KEPT_LANES + 1)];
}

/* Takes this thread's lane if it has one. A signal handler that allocates then takes another. */
static inline bool enter_kept_lane(struct pcs_heap_lane *lane, uint32_t pid)
{
    if (lane->keeper != PCS_NATIVE_THREAD() || lane->writer != pid)
        return false;
    atomic_store_explicit(&lane->keeper, 0, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

/* NULL if every lane is taken. */
static struct pcs_heap_lane *take_lane(uint32_t pid)
{
    struct pcs_heap_lane *lane = lane_to_keep(pid);
    if (enter_kept_lane(lane, pid) || try_lane(lane, pid))
        return lane;
    const uint32_t common = PCS_HEAP_LANES - PCS_HEAP_KEPT_LANES, cpu = (uint32_t)sched_getcpu();
    for (uint32_t tries = 0; tries < common; tries++) {
        lane = &shared->lanes[PCS_HEAP_KEPT_LANES + (2 * cpu + tries) % common];
        if (try_lane(lane, pid))
            return lane;
    }
    return NULL;
}

static inline void leave_kept_lane(struct pcs_heap_lane *lane)
{
    atomic_store_explicit(&lane->keeper, PCS_NATIVE_THREAD(), memory_order_release);
}

static bool is_kept(const struct pcs_heap_lane *lane)
{
    return lane < shared->lanes + PCS_HEAP_KEPT_LANES;
}

static void leave_lane(struct pcs_heap_lane *lane)
{
    if (is_kept(lane))
        leave_kept_lane(lane);
    else
        atomic_store_explicit(&lane->writer, 0, memory_order_release);
}

static inline bool has_room(const struct pcs_heap_chunk *chunk)
{
    return chunk->used + PCS_HEAP_HEAD_WORDS + PCS_HEAP_DEPTH <= PCS_HEAP_CHUNK_WORDS;
}

static inline uint64_t *slot_for(const struct pcs_heap_lane *lane, const struct site *site)
{
    return &shared->sites[lane - shared->lanes][pcs_heap_slot_of(site->hash)];
}

static void write_whole(struct pcs_heap_lane *lane, struct pcs_heap_chunk *chunk,
                        const struct site *site, void *object, size_t size)
{
    const uint32_t used = chunk->used;
    const uint64_t time = stamp(lane);
    *(struct pcs_heap_head *)&chunk->words[used] = (struct pcs_heap_head){
        time, (uintptr_t)object, size, lane->writer, lane->cpu, site->call, (uint8_t)site->depth};
    for (uint32_t i = 0; i < site->depth; i++)
        chunk->words[used + PCS_HEAP_HEAD_WORDS + i] = site->callers[i];
    /* If the process is killed in between, the slot must not claim what the recorder lacks. */
    uint64_t unused;
    volatile uint64_t *slot = site->depth && is_kept(lane) ? slot_for(lane, site) : &unused;
    *slot = 0;
    atomic_store_explicit(&chunk->used, used + PCS_HEAP_HEAD_WORDS + site->depth,
                          memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    *slot = site->hash;
}

__attribute__((noinline)) static void publish_whole(const struct site *site, void *object,
                                                    size_t size)
{
    if (shared->is_closed) {
        is_open = false;
        return;
    }
    const uint32_t pid = *known_pid ? *known_pid : learn_pid();
    struct pcs_heap_lane *lane = pid == FOREIGN ? NULL : take_lane(pid);
    struct pcs_heap_chunk *chunk = lane ? &shared->chunks[lane->chunk] : NULL;
    if (chunk && !has_room(chunk))
        chunk = extend(lane, chunk);
    if (chunk) {
        write_whole(lane, chunk, site, object, size);
    } else {
        shared->lost++;
        if (site->call == PCS_HEAP_FREE)
            raise_to(pcs_heap_lost_free(shared, (uintptr_t)object), now() + CLOCK_ERROR);
    }
    if (lane)
        leave_lane(lane);
}

/* False if the event needs more than the short form. A free has no site. */
static inline __attribute__((always_inline)) bool publish_briefly(const struct site *site,
                                                                  void *object, size_t size)
{
    const uint32_t pid = *known_pid;
    struct pcs_heap_lane *lane = lane_to_keep(pid);
    if (!USUALLY(enter_kept_lane(lane, pid)))
        return false;
    struct pcs_heap_chunk *chunk = &shared->chunks[lane->chunk];
    uint64_t time;
    const bool fits = has_room(chunk) && size <= UINT16_MAX &&
                      (!site || *slot_for(lane, site) == site->hash) && count_time(lane, &time);
    if (USUALLY(fits)) {
        const uint32_t used = chunk->used;
        const uint16_t slot = site ? pcs_heap_slot_of(site->hash) : PCS_HEAP_SLOT_OF_FREE;
        struct pcs_heap_brief *brief = (struct pcs_heap_brief *)&chunk->words[used];
        __builtin_prefetch((char *)brief + PREFETCH_BYTES, 1); /* the recorder's CPU had it last */
        *brief = (struct pcs_heap_brief){(uint32_t)time, (uint16_t)size, PCS_HEAP_BRIEF + slot,
                                         (uintptr_t)object};
        atomic_store_explicit(&chunk->used, used + PCS_HEAP_BRIEF_WORDS, memory_order_release);
    }
    leave_kept_lane(lane);
    return fits;
}

void *log_alloc(enum pcs_heap_call call, void *object, size_t size, const struct caller *caller)
{
    struct site site;
    site.call = call;
    if (USUALLY(object && is_open && find_callers(caller, &site)) &&
        !publish_briefly(&site, object, size))
        publish_whole(&site, object, size);
    return object;
}

void log_free(void *object)
{
    static const struct site site = {.call = PCS_HEAP_FREE};
    if (USUALLY(object && is_open) && !publish_briefly(NULL, object, 0))
        publish_whole(&site, object, 0);
}

/* NULL unless the path still leads to the log: the recorder's pid may be another's by now. */
static const char *path_of_log(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *wanted = PCS_HEAP_VARIABLE "=", *at = *entry;
        while (*wanted && *at == *wanted)
            wanted++, at++;
        if (*wanted)
            continue;
        uint64_t inode = 0;
        while (*at >= '0' && *at <= '9')
            inode = inode * 10 + (uint64_t)(*at++ - '0');
        return *at == ':' && inode_of(at + 1) == inode ? at + 1 : NULL;
    }
    return NULL;
}

static void *map(size_t size, int flags, long fd)
{
    long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0L);
    return address == -1 ? NULL : (void *)address;
}

void open_log(bool has_own_malloc)
{
    const char *path = path_of_log();
    const long fd = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct pcs_heap_log *log = map(sizeof *log, MAP_SHARED, fd);
    syscall(SYS_close, fd);
    known_pid = map(sizeof *known_pid, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!log || !known_pid || syscall(SYS_madvise, known_pid, sizeof *known_pid, MADV_WIPEONFORK))
        return;
    syscall(SYS_madvise, log, sizeof *log, MADV_DONTDUMP);

    /* The vDSO's own function is the fastest, and libfaketime cannot change its answer. */
    if (!(read_clock = find_function("__vdso_clock_gettime", ANYWHERE)))
        read_clock = clock_gettime;
    prepare_frame_rules();
    shared = log;
    if (learn_pid() == FOREIGN)
        return;
    static const struct site starts[] = {{.call = PCS_HEAP_START},
                                         {.call = PCS_HEAP_START_PRIVATE}};
    publish_whole(&starts[has_own_malloc], NULL, 0);
    is_open = !has_own_malloc;
}

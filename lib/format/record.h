/*
 * What a stream says, in order. Records name dictionary entries by id (format/entries.h). Unless a
 * comment says otherwise, a zero member means "none". spec/FORMAT.md fixes every number here.
 */
#ifndef PCS_FORMAT_RECORD_H
#define PCS_FORMAT_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "format/entries.h"

/* A stored type is its table's number less 32. */
enum pcs_record_type {
    PCS_RECORD_INFO,
    PCS_RECORD_EVENT,
    PCS_RECORD_SAMPLE,
    PCS_RECORD_COMM,
    PCS_RECORD_FORK,
    PCS_RECORD_EXIT,
    PCS_RECORD_MMAP2,
    PCS_RECORD_SWITCH,
    PCS_RECORD_LOST,
    PCS_RECORD_GAP,
    PCS_RECORD_NAME,
    PCS_RECORD_TICK, /* only a time: the recording has got this far, even if nothing happened */
    PCS_RECORD_END,  /* the recording ends, at this time; a reader gives one for every BEGIN */
    PCS_RECORD_HIT,  /* a `sample` from a breakpoint, with no event: evidence, never weight */
    PCS_RECORD_INSTRUCTION = 18,
    PCS_RECORD_CMDLINE = 20,

    /* The rest tell of the stream's structure. */
    PCS_RECORD_BEGIN = 224, /* a recording begins: new events, tasks and dictionary */
    PCS_RECORD_EPOCH,       /* the dictionary was emptied: all earlier ids are void */
    PCS_RECORD_PAUSE,  /* a block has ended and the next read may wait: a filter flushes here */
    PCS_RECORD_FUTURE, /* from a later minor version; all its values are extras */
};

/* Where, when and how the recording was made. The spec lists the keys. */
struct pcs_info {
    pcs_string_id key, value;
};

/* The size of the recorded machine's cache lines, in bytes and in decimal. */
#define PCS_INFO_CACHELINE_SIZE "cacheline_size"

/* What took the samples. */
#define PCS_INFO_SAMPLER "sampler"
#define PCS_SAMPLER_PERF "perf"
#define PCS_SAMPLER_PTRACE "ptrace"

/* No data addresses are decoded for the recorded processor. The value is the reason. */
#define PCS_INFO_UNDECODED "undecoded"
#define PCS_UNDECODED_ARCH "arch"
#define PCS_UNDECODED_WHY "data addresses are decoded only on x86-64"

/* Breakpoints were set wherever threads ran: "default", or "thorough" for --watch. */
#define PCS_INFO_BREAKPOINTS "breakpoints"
#define PCS_BREAKPOINTS_PARTIAL "partial" /* a later value: from here on, some threads had none */

/* The key that says that a thread's first samples and switches may have been left out. */
#define PCS_INFO_FILTERED_BY "filtered_by"

/* These two hold for the samples that follow. The second is for a stream that sums several. */
#define PCS_INFO_LABEL "label"
#define PCS_INFO_RECORDING "recording"

/* How often a second the machine ran a fixed loop, and before that, which build of the loop. */
#define PCS_INFO_SPEED "speed"
#define PCS_INFO_SPEED_LOOP "speed_loop"
#define PCS_INFO_CPU "cpu"

/* Nanoseconds of CPU time that the kernel counted but no sample holds, and before that, why. */
#define PCS_INFO_UNSAMPLED_TIME "unsampled_time"
#define PCS_INFO_UNSAMPLED_CAUSE "unsampled_cause"

/* Nanoseconds of CPU time that the ptrace sampler found in the kernel, but perhaps too late. */
#define PCS_INFO_DOUBTFUL_TIME "doubtful_time"
#define PCS_DOUBTFUL_WHY                                                                           \
    "was found in system calls or page faults, but some may belong to the code before them, "      \
    "since ptrace could not stop the program at once; record with perf events to tell"

enum pcs_unsampled {
    PCS_UNSAMPLED_UNKNOWN,
    PCS_UNSAMPLED_SHORT_TASKS,
    PCS_UNSAMPLED_EXEC,
    PCS_UNSAMPLED_THROTTLED,
    PCS_UNSAMPLED_UNTRACED,
};

/* How many runs a reduced recording sums, and how many of them had just half of wall time. */
#define PCS_INFO_RUNS "runs"
#define PCS_INFO_RUNS_WITHOUT_CLOCK "runs_without_clock"
#define PCS_INFO_RUNS_WITHOUT_OFF_CPU "runs_without_off_cpu"

/* What an event's samples mean to the filters, whatever it is called. */
enum pcs_event_role {
    PCS_ROLE_COUNTER,    /* nothing special */
    PCS_ROLE_CLOCK,      /* time on a CPU */
    PCS_ROLE_OFF_CPU,    /* waits, made by pcap-inject */
    PCS_ROLE_SWITCH_OUT, /* the thread's stack, and perhaps `state`, as it leaves the CPU */
    PCS_ROLE_BLOCKED,    /* the stack and `state` of a thread that was found already waiting */
    PCS_ROLE_WAKEUP,     /* the thread wakes `peer` */
    PCS_ROLE_WAIT_TIME,  /* sched_stat_*: `peer` has just ended a wait of `period`, in `state` */
    PCS_ROLE_WATCH,      /* watchpoint hits: evidence of sharing, never weight */

    PCS_ROLE_HIT = 256, /* in no stream: the recorder makes its samples into hit records */
};

enum pcs_event_flags {
    PCS_EVENT_AUXILIARY = 1 << 0, /* recorded for a filter's use, so reports leave it out */
    PCS_EVENT_FREQUENCY = 1 << 1, /* `rate` is in samples a second, not a period */

    /* What was taken, in pairs. With neither flag of a pair, the recording does not say. */
    PCS_EVENT_KERNEL_SAMPLES = 1 << 2,
    PCS_EVENT_NO_KERNEL_SAMPLES = 1 << 3,
    PCS_EVENT_KERNEL_STACKS = 1 << 4,
    PCS_EVENT_NO_KERNEL_STACKS = 1 << 5,
    PCS_EVENT_USER_STACKS = 1 << 6,
    PCS_EVENT_NO_USER_STACKS = 1 << 7,
};

/* Comes once in a recording, before the event's first sample. */
struct pcs_event {
    uint64_t rate;
    uint32_t id; /* below PCS_MAX_EVENTS */
    pcs_string_id name;
    pcs_string_id unit;       /* of the period: "ns" or "events" */
    uint32_t role;            /* enum pcs_event_role */
    uint32_t flags;           /* enum pcs_event_flags */
    pcs_string_id reduced_to; /* in a reduced stream, the sort keys that it can still answer */
};

enum pcs_mode {
    PCS_MODE_UNKNOWN,
    PCS_MODE_KERNEL,
    PCS_MODE_USER,
    PCS_MODE_HYPERVISOR,
    PCS_MODE_GUEST_KERNEL,
    PCS_MODE_GUEST_USER,
};

enum pcs_op {
    PCS_OP_UNKNOWN,
    PCS_OP_LOAD,
    PCS_OP_STORE,
    PCS_OP_UPDATE, /* both */
};

/* Where a data address came from. */
enum pcs_origin {
    PCS_ORIGIN_NONE, /* the sample has no data address */
    PCS_ORIGIN_HARDWARE,
    PCS_ORIGIN_FAULT,
    PCS_ORIGIN_WATCH,
    PCS_ORIGIN_DECODED,
    PCS_ORIGIN_UNSTATED,   /* a hand-written stream does not say */
    PCS_ORIGIN_BREAKPOINT, /* the registers at an execute breakpoint on the instruction */
    PCS_ORIGIN_FUTEX,      /* no access: the thread waits on this lock, or wakes those that do */
};

/* Locks and ownership change hands by exchange; counters and flags change by arithmetic. */
enum pcs_atomic {
    PCS_ATOMIC_NONE,
    PCS_ATOMIC_EXCHANGE,
    PCS_ATOMIC_ARITHMETIC,
};

/* Why decoding gave no data address. */
enum pcs_no_address {
    PCS_NO_ADDRESS_NOT_TRIED,
    PCS_NO_ADDRESS_NO_ACCESS,     /* the instruction before the ip touches no memory */
    PCS_NO_ADDRESS_BRANCH_TARGET, /* that instruction may not be the one that ran */
    PCS_NO_ADDRESS_OVERWRITTEN,   /* it destroyed its own address register */
    PCS_NO_ADDRESS_THREAD_LOCAL,  /* the FS or GS base could not be had */
    PCS_NO_ADDRESS_VECTOR,        /* a gather's indexes are not sampled */
    PCS_NO_ADDRESS_KERNEL,        /* user registers say nothing of a kernel ip */
    PCS_NO_ADDRESS_NO_REGISTERS,
    PCS_NO_ADDRESS_NO_CODE,     /* the code, or its instruction boundaries, could not be had */
    PCS_NO_ADDRESS_UNSUPPORTED, /* an instruction or architecture that is not modelled */
    PCS_NO_ADDRESS_COUNT,
};

/* Why pcap-sym gave an access no type. */
enum pcs_no_type {
    PCS_NO_TYPE_NOT_TRIED,
    PCS_NO_TYPE_NO_DEBUG_INFO, /* none describes the instruction */
    PCS_NO_TYPE_UNTRACED,      /* its pointer comes from nothing that has a type */
    PCS_NO_TYPE_CAST,          /* the bytes do not fit the type that the pointer is declared with */
    PCS_NO_TYPE_AMBIGUOUS,     /* the instruction serves several types or fields */
    PCS_NO_TYPE_STACK,         /* a saved register or a temporary in the function's frame */
    PCS_NO_TYPE_UNSUPPORTED,   /* an operand that is not modelled, such as a thread-local one */
    PCS_NO_TYPE_COUNT,
};

/* What the samples before it say of the object that a sample touched. */
enum pcs_reuse {
    PCS_REUSE_UNKNOWN,
    PCS_REUSE_FIRST,  /* none of the latest touched it */
    PCS_REUSE_AGAIN,  /* one did */
    PCS_REUSE_SHARED, /* one of another thread did, a moment ago */
};

enum pcs_state {
    PCS_STATE_NONE,
    PCS_STATE_BLOCKED, /* the kernel tells no more */
    PCS_STATE_SLEEPING,
    PCS_STATE_DISK,
    PCS_STATE_PREEMPTED,
    PCS_STATE_STOPPED,
};

/* What a futex belongs to. */
enum pcs_lock_kind {
    PCS_LOCK_NONE,
    PCS_LOCK_FUTEX, /* nothing more is known */
    PCS_LOCK_MUTEX,
    PCS_LOCK_RWLOCK,
    PCS_LOCK_CONDVAR,
    PCS_LOCK_JOIN,
    PCS_LOCK_SEMAPHORE,
};

/* Whether the thread that wakes a waiter has held it until then. */
static inline bool pcs_lock_is_held(uint32_t kind)
{
    return kind == PCS_LOCK_MUTEX || kind == PCS_LOCK_RWLOCK;
}

enum pcs_sample_flags {
    PCS_SAMPLE_HAS_WEIGHT = 1 << 0,
    PCS_SAMPLE_HAS_DATA_SRC = 1 << 1,
};

struct pcs_sample {
    /* 1; in a reduced stream, how many were summed; 0 for a part of a wait that goes on. */
    uint64_t count;
    uint64_t period;
    uint64_t weight;   /* as the hardware gave it; see pcs_sample_weight */
    uint64_t data_src; /* the kernel's bits, unchanged */
    uint32_t event;
    pcs_thread_id thread;
    uint32_t cpu;   /* or PCS_UNKNOWN */
    uint32_t mode;  /* enum pcs_mode */
    uint32_t flags; /* enum pcs_sample_flags */

    pcs_frame_id frame;   /* the sampled ip */
    pcs_stack_id callers; /* the rest of the stack */
    pcs_branch_id branches;

    /* The data access. */
    uint64_t addr;
    uint64_t typebits;   /* unless 0, a mask of the bits at `typeoff` that pick among bit-fields */
    uint32_t origin;     /* enum pcs_origin */
    uint32_t no_address; /* enum pcs_no_address */
    uint32_t size;       /* in bytes */
    uint32_t op;         /* enum pcs_op */
    pcs_frame_id access; /* the instruction that made it */
    pcs_region_id region;
    pcs_symbol_id variable;
    pcs_string_id field;
    pcs_type_id type;
    uint32_t typeoff;  /* in the type */
    uint32_t typestep; /* unless 0, an unknown index adds some multiple of this to `typeoff` */
    uint32_t no_type;  /* enum pcs_no_type */
    pcs_use_id uses;
    uint32_t reuse;  /* enum pcs_reuse */
    uint32_t phase;  /* with `reuse`, where in its 64-byte line the object begins */
    uint32_t atomic; /* enum pcs_atomic */
    uint32_t site;   /* joins a sample to the hits on the accesses that may have caused it */

    /* The heap object that `addr` lay in at the time, from pcap-rec --alloc. */
    pcs_stack_id alloc;      /* the allocator's callers, innermost too; see calltree/alloc_site.h */
    pcs_string_id allocator; /* the function that they called, as "calloc" */
    uint64_t alloc_size, alloc_offset;

    /* Scheduling. An off-cpu sample's peer is its waker; for other events see pcs_event_role. */
    uint32_t state; /* enum pcs_state */
    pcs_thread_id peer;
    pcs_stack_id peer_stack;
    uint32_t lock_kind; /* enum pcs_lock_kind. The lock is the `size` bytes at `addr`. */
    pcs_thread_id holder;
    pcs_stack_id holder_stack; /* what the holder was doing meanwhile */
    uint32_t estimated;        /* a wait's stack and lock are those of a like wait of its thread */
};

/* The weight that reports use. */
static inline uint64_t pcs_sample_weight(const struct pcs_sample *sample)
{
    if (!(sample->flags & PCS_SAMPLE_HAS_WEIGHT))
        return sample->period;
    return sample->weight ? sample->weight : 1;
}

/* For comm, fork, exit, mmap2 and switch records. */
enum pcs_task_flags {
    PCS_TASK_SYNTHESIZED = 1 << 0, /* read from /proc, not reported by the kernel as it happened */
    PCS_TASK_EXEC = 1 << 1,        /* comm: the process began a new program */
    PCS_TASK_OUT = 1 << 2,         /* switch: off the CPU, rather than onto it */
    PCS_TASK_PREEMPT = 1 << 3,     /* switch: it left the CPU while it could still run */
    PCS_TASK_SHARED = 1 << 4,      /* mmap2: MAP_SHARED */
};

struct pcs_comm {
    uint32_t pid, tid;
    pcs_string_id name;
    uint32_t flags;
};

/* The process's command line, until its next exec. Its later children start with it. */
struct pcs_cmdline {
    uint32_t pid;
    pcs_string_id text;
};

/* A fork or an exit. */
struct pcs_fork {
    uint32_t pid, tid, ppid, ptid;
    uint32_t flags;
};

enum pcs_prot {
    PCS_PROT_READ = 1 << 0,
    PCS_PROT_WRITE = 1 << 1,
    PCS_PROT_EXEC = 1 << 2,
};

struct pcs_mmap2 {
    uint64_t start, len, pgoff;
    uint64_t inode, generation;
    uint32_t pid, tid;
    uint32_t major, minor;
    uint32_t prot; /* enum pcs_prot */
    uint32_t flags;
    pcs_string_id path;
    uint32_t identity_kind; /* as in pcs_module */
    pcs_string_id identity;
};

struct pcs_switch {
    pcs_thread_id thread;
    uint32_t cpu; /* or PCS_UNKNOWN */
    uint32_t flags;
};

enum pcs_loss {
    PCS_LOSS_KERNEL,    /* a ring was full, or the hardware dropped samples */
    PCS_LOSS_RECORDER,  /* the recorder's queue was full, because its reader was slow */
    PCS_LOSS_THROTTLED, /* the kernel paused sampling `count` times; the cost is unknown */
    PCS_LOSS_OUTSIDE,   /* samples of tasks outside the PID namespace, dropped on purpose */
};

/* Records that never reached the stream. This is not damage. */
struct pcs_lost {
    uint64_t count;
    uint32_t reason; /* enum pcs_loss */
    uint32_t cpu;    /* or PCS_UNKNOWN */
};

/* What the record adds to a report's `lost`. */
static inline uint64_t pcs_lost_samples(const struct pcs_lost *lost)
{
    return lost->reason == PCS_LOSS_THROTTLED || lost->reason == PCS_LOSS_OUTSIDE ? 0 : lost->count;
}

enum pcs_damage {
    PCS_DAMAGE_CORRUPT,
    PCS_DAMAGE_TRUNCATED,
};

/* Part of the input was unreadable, here or upstream. Every result from it is incomplete. */
struct pcs_gap {
    uint64_t offset; /* in the input where it was found */
    uint64_t bytes;  /* that were skipped */
    uint32_t reason; /* enum pcs_damage */
    pcs_string_id detail;
};

/*
 * A name that the recorder learned after it had written the samples: a JVM wrote its map at exit,
 * or a binary was deleted. It applies to every frame, or with PCS_SYMBOL_VARIABLE every data
 * address, of the recording that lies in this module and range and has no name.
 */
struct pcs_name {
    pcs_module_id module;
    pcs_symbol_id symbol;
    uint64_t instruction; /* with a source: the frames of this offset get that line too */
    pcs_source_id source;
};

/* What became of the search for a source file. */
enum pcs_source_state {
    PCS_SOURCE_NONE, /* there is no line to look for */
    PCS_SOURCE_FOUND,
    PCS_SOURCE_MISSING,
    PCS_SOURCE_CHANGED, /* since the build, so its text is left out */
    PCS_SOURCE_NEWER,   /* than the binary, but the user chose it */
};

/* An instruction of a hot function. It holds for the whole recording, earlier samples too. */
struct pcs_instruction {
    pcs_frame_id frame;
    pcs_string_id text;
    pcs_string_id target; /* "+0x1c" in its own function, or the name of another or of a variable */
    pcs_string_id field;  /* as far as the code alone tells it */
    uint32_t follows;     /* a thread comes here only from the instruction above */

    /* Of its own line and, if it was inlined, of the outermost one. */
    pcs_string_id source_text, outer_text;
    uint32_t source_state, outer_state; /* enum pcs_source_state */
};

/* What a table or a column tells a reader that does not know it. */
enum pcs_growth_flags {
    PCS_GROWTH_REQUIRED = 1 << 0, /* refuse the stream */
    PCS_GROWTH_COPY = 1 << 1,     /* any filter may pass it on, since it holds no ids */
    PCS_GROWTH_CARRY = 1 << 2,    /* a filter that renumbers its ids may pass it on */
    PCS_GROWTH_REFERS_SHIFT = 8,  /* five bits from here: the table that a column's ids are of */
};

/* The enum pcs_kind, plus 1, of the ids in a column with these flags; 0 if it holds none. */
static inline uint32_t pcs_growth_refers(uint32_t flags)
{
    return flags >> PCS_GROWTH_REFERS_SHIFT & 31;
}

/* A value from a later minor version, which filters carry along without knowing its meaning. */
struct pcs_extra {
    uint32_t column;
    uint32_t flags; /* enum pcs_growth_flags */
    uint64_t value;
};

struct pcs_future {
    uint32_t table;
    uint32_t flags; /* enum pcs_growth_flags */
};

struct pcs_record {
    enum pcs_record_type type;
    uint64_t time; /* nanoseconds from the recording's start */
    union {
        struct pcs_info info;
        struct pcs_event event;
        struct pcs_sample sample;
        struct pcs_comm comm;
        struct pcs_cmdline cmdline;
        struct pcs_fork fork, exit;
        struct pcs_mmap2 mmap2;
        struct pcs_switch context_switch;
        struct pcs_lost lost;
        struct pcs_gap gap;
        struct pcs_name name;
        struct pcs_instruction instruction;
        struct pcs_future future;
        uint32_t minor_version; /* BEGIN: of the input, so that a filter does not lower it */
    };
    const struct pcs_extra *extras; /* owned by the reader or copier, until its next record */
    uint32_t extra_count;
};

/* Whether the record's member `sample` is the one in use. */
static inline bool pcs_is_sample_or_hit(const struct pcs_record *record)
{
    return record->type == PCS_RECORD_SAMPLE || record->type == PCS_RECORD_HIT;
}

#endif

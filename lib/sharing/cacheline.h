/* A cache line with its verdict. This and finding.h are all that reports see of lib/sharing. */
#ifndef PCS_SHARING_CACHELINE_H
#define PCS_SHARING_CACHELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/record.h"

enum pcs_sharing {
    PCS_SHARING_UNKNOWN,
    PCS_SHARING_PRIVATE,
    PCS_SHARING_NO_WRITE_SEEN,
    PCS_SHARING_TRUE,
    PCS_SHARING_FALSE,
};

/* "false-sharing" and so on. */
const char *pcs_sharing_word(enum pcs_sharing sharing);

enum {
    PCS_USUAL_CACHELINE = 64,    /* where a recording states no size */
    PCS_LONGEST_CACHELINE = 128, /* longer ones are judged in parts */
};

enum pcs_hit_kind {
    PCS_HIT_WATCHPOINT,
    PCS_HIT_BREAKPOINT,
    PCS_HIT_KINDS,
};

/* The object that an access lies in. What is not known is NULL or 0. */
struct pcs_accessed_object {
    const char *type;
    uint32_t size, align; /* of the type */
    uint32_t offset;      /* in the type */
    uint32_t member;      /* where the member that holds that offset begins */
    bool is_indexed;      /* the access is to an array in it, so `offset` is only the least */
    bool is_scalar;
    bool is_library; /* the type is not the user's to change */
    bool is_reference_count;

    const char *symbol; /* of the variable: "stats" */

    const char *alloc, *allocator; /* "make_order orders.c:41", "calloc" */
    uint64_t alloc_size, alloc_offset;
};

/* What one thread did to some bytes of a line, from one source line. An update reads and writes. */
struct pcs_cacheline_access {
    uint32_t offset, size; /* within the line; size 0 is unknown */
    uint32_t pid, tid;     /* or PCS_UNKNOWN */
    uint64_t reads, writes;
    uint64_t samples, watched; /* all sightings, and those that were hits */
    /* The hits again, with repeats in quick succession left out. */
    uint32_t bursts[PCS_HIT_KINDS], writing_bursts[PCS_HIT_KINDS];
    enum pcs_atomic atomic;
    const char *field;    /* "struct stats.hits" */
    const char *variable; /* "stats+0x8" */
    const char *symbol, *srcline;
    /* The innermost of the program's own functions, inlined ones too, and the line in it. */
    const char *function, *function_srcline;
    bool is_in_library; /* that line calls library code, which makes the access */
    enum pcs_language language;
    struct pcs_accessed_object object;
    bool is_contended; /* it takes part in what the line's verdict says */
    /* The cure for false sharing: give each group, from 1, a line of its own. 0 takes no part. */
    uint32_t group;
};

enum pcs_memory {
    PCS_MEMORY_OTHER, /* such as a mapped file */
    PCS_MEMORY_STATIC,
    PCS_MEMORY_HEAP,
    PCS_MEMORY_STACK,
};

/* A cache line, as all events of its recording saw it. */
struct pcs_cacheline {
    const char *id;      /* opaque, and unique in the result */
    const char *label;   /* "stats+0x40", "[heap]", "queue+0x1c0" */
    const char *mapping; /* "[heap]", "queue" */
    bool named;          /* the label is a variable's */
    uint64_t address;    /* the lowest at which it was seen */
    uint32_t size, threads;
    bool crowded; /* it had more threads or accesses than are told apart: `threads` is a minimum */
    enum pcs_sharing sharing;
    enum pcs_memory memory;
    bool mixed;          /* it shows both false and true sharing */
    double false_share;  /* of its conflicts, the part that separate lines would end */
    bool is_striped;     /* it holds several locks, any of which any thread may take */
    bool is_interleaved; /* threads write its elements by turns, though seldom at once */
    bool is_separable;   /* for true sharing: padding could still end some of the conflicts */
    /* Private only because its threads took turns on one CPU: with more CPUs they might not. */
    bool one_cpu;
    uint32_t group_count;
    const struct pcs_cacheline_access *accesses; /* by offset, then thread */
    size_t access_count;
    uint32_t finding; /* from 1, or 0 if it is part of none */
};

/* The busiest of the line's accesses; of its contended ones, if it has any. NULL if it has none. */
const struct pcs_cacheline_access *pcs_chief_access(const struct pcs_cacheline *line);

#endif

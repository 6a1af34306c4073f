/*
 * A finished profile: one table of rows for each event. It owns all that it points to, and outlives
 * the profile that it came from. Nothing in it depends on how the samples were split or merged.
 *
 * Strings are raw bytes, to be escaped on output, and NULL where unknown. Within one result, equal
 * names are the same pointer.
 */
#ifndef PCS_PROFILE_RESULT_H
#define PCS_PROFILE_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/record.h"
#include "profile/key.h"

struct pcs_cost {
    uint64_t samples, period, weight;
    double squares; /* the sum of the squared weights; a reduced sample's are taken as equal */
};

enum pcs_site_flags {
    PCS_SITE_INLINED = 1 << 0, /* into the site of the parent call */
    PCS_SITE_KERNEL = 1 << 1,
    PCS_SITE_UNNAMED = 1 << 2, /* the name is "[libfoo.so]" or "[unknown]" */
    PCS_SITE_LABEL = 1 << 3,   /* no code: "[cut stack]" or "[unknown stack]" */
};

/* A function, or a line in one. The sites of a chain value have only a name. */
struct pcs_site {
    const char *name; /* never NULL */
    const char *path; /* of the module */
    const char *build_id;
    const char *file; /* the whole path; this and `line` need the option `lines` */
    uint32_t line;
    uint32_t flags; /* enum pcs_site_flags */
};

/*
 * A node in the tree of all chains and stacks. Call 0 is the empty stack. Sites are numbered in
 * order of name and calls in preorder, so a parent's id is lower than its children's, and sorting
 * stacks by id sorts them by their sites, outermost first.
 */
struct pcs_call {
    uint32_t parent;
    uint32_t site;
    uint32_t depth; /* the number of sites from the outermost to this one */
};

/* What a row has for one key. See pcs_key_type. */
struct pcs_value {
    const char *text;
    uint32_t number; /* a number, or a chain's innermost call */
    bool known;
};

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
    PCS_LINE_BYTES = 64
};

/* What one thread did to some bytes of a line, from one source line. An update reads and writes. */
struct pcs_line_access {
    uint32_t offset, size; /* within the line; size 0 is unknown */
    uint32_t pid, tid;     /* or PCS_UNKNOWN */
    uint64_t reads, writes;
    uint64_t samples, watched; /* all sightings, and those that were watchpoint hits */
    const char *field;         /* "struct stats.hits" */
    const char *variable;      /* "stats+0x8" */
    const char *symbol, *srcline;
    /* The cure for false sharing: give each group, from 1, a line of its own. 0 takes no part. */
    uint32_t group;
};

/* A cache line, as all events of its recording saw it. */
struct pcs_line {
    const char *id;      /* opaque, and unique in the result */
    const char *label;   /* "stats+0x40", "[heap]", "queue+0x1c0" */
    const char *mapping; /* "[heap]", "queue" */
    bool named;          /* the label is a variable's */
    uint64_t address;    /* the lowest at which it was seen */
    uint32_t threads;
    bool crowded; /* it had more threads or accesses than are told apart: `threads` is a minimum */
    enum pcs_sharing sharing;
    bool mixed; /* it shows both false and true sharing; `sharing` is the commoner */
    /* Private only because its threads took turns on one CPU: with more CPUs they might not. */
    bool one_cpu;
    uint32_t group_count;
    const struct pcs_line_access *accesses; /* by offset, then thread */
    size_t access_count;
};

/* The samples of a row that have one stack. */
struct pcs_row_stack {
    struct pcs_cost cost;
    uint32_t call; /* the innermost, sampled frame; 0 if not even that is known */
};

/* A stack that counts towards a row's `children`. */
struct pcs_passage {
    uint32_t stack; /* in the table's `stacks` */
    uint32_t call;  /* the outermost call of that stack that belongs to the row */
};

struct pcs_row {
    struct pcs_cost self;
    struct pcs_cost children;       /* with the option `children`: self and callees; else `self` */
    const struct pcs_value *values; /* one for each key, in their order */

    /* With the key dcacheline. The row of samples without an address has no line. */
    const struct pcs_line *line;
    uint64_t hitm;  /* of this row's samples */
    double latency; /* the mean weight of those that have one above 0; otherwise 0 */

    /* With the option `stacks`, in order of call. They add up to `self`. */
    const struct pcs_row_stack *stacks;
    size_t stack_count;

    /* With `stacks` and `children`, and not under `passage_limit`. They add up to `children`. */
    const struct pcs_passage *passages;
    size_t passage_count;
};

struct pcs_table {
    const char *name, *unit; /* never NULL; the unit is the period's */
    uint32_t role;           /* enum pcs_event_role; PCS_ROLE_COUNTER for "wall" */
    bool weighted;           /* samples have their own cost */
    struct pcs_cost total;   /* the sum of every row's `self` */

    const struct pcs_row *rows; /* by children's weight, then own weight, then keys, unknown last */
    size_t row_count;
    const struct pcs_row_stack *stacks; /* those of all rows */
    size_t stack_count;

    /* Where stacks are kept: samples whose stack is cut short, or has no user part at all. */
    uint64_t cut_stacks, missing_stacks;

    /* With any of PCS_DATA_KEYS: samples by enum pcs_origin, and those with none by the reason. */
    uint64_t origins[PCS_ORIGIN_UNSTATED + 1];
    uint64_t no_address[PCS_NO_ADDRESS_COUNT];
};

struct pcs_result {
    struct pcs_keys keys;
    bool has_children, has_stacks;

    bool complete; /* no input had a gap */
    bool watched;  /* some recording was made with --watch */
    uint64_t lost, throttled;
    uint64_t duration; /* of all recordings together, in nanoseconds */

    const struct pcs_table *tables; /* in the order that the events first came */
    size_t table_count;

    const struct pcs_site *sites; /* by id; site 0 is unused */
    const struct pcs_call *calls;
    uint32_t site_count, call_count; /* one more than the highest id */
};

void pcs_result_free(struct pcs_result *result);

#endif

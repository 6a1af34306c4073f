/*
 * A finished profile: one table of rows for each event. It owns all that it points to, and outlives
 * the profile that it came from. Nothing in it depends on how the samples were split or merged.
 *
 * Strings are raw bytes, to be escaped on output, and NULL where unknown. Within one result, equal
 * names are the same pointer.
 */
#ifndef PCS_PROFILE_RESULT_H
#define PCS_PROFILE_RESULT_H

#include "calltree/calls.h"
#include "format/record.h"
#include "layout/layout.h"
#include "profile/key.h"
#include "profile/processor.h"
#include "profile/speeds.h"
#include "profile/stalls.h"
#include "sharing/finding.h"

struct pcs_cost {
    uint64_t samples, period, weight;
    double squares; /* the sum of the squared weights; a reduced sample's are taken as equal */
};

/* What a row has for one key. See pcs_key_type. */
struct pcs_value {
    const char *text;
    const struct pcs_code *code; /* with PCS_KEY_NAMES_CODE; `text` is its name */
    uint64_t number;             /* a number, or a chain's innermost call */
    bool known;
};

/* The samples of a row that have one stack, and are of one batch. */
struct pcs_row_stack {
    struct pcs_cost cost;
    uint32_t call; /* the innermost, sampled frame; 0 if not even that is known */
    uint32_t batch;
    uint64_t waiting; /* the part of its weight that was spent off the CPU; 0 in a comparison */
};

/* A stack that counts towards a row's `children`. */
struct pcs_inclusive_stack {
    uint32_t stack; /* in the table's `stacks` */
    uint32_t call;  /* the outermost call of that stack that belongs to the row */
};

struct pcs_row {
    struct pcs_cost self;
    struct pcs_cost children;       /* with the option `children`: self and callees; else `self` */
    const struct pcs_value *values; /* one for each key, in their order */
    uint64_t run_weight; /* with the key recording or label: of all rows that have the same */

    /* With the key dcacheline. The row of samples without an address has no line. */
    const struct pcs_cacheline *cacheline;
    uint64_t hitm;  /* of this row's samples */
    double latency; /* the mean weight of those that have one above 0; otherwise 0 */

    const struct pcs_layout *layout; /* with the key type, if the row has one */

    /* With the option `stacks`, in order of call. They add up to `self`. */
    const struct pcs_row_stack *stacks;
    size_t stack_count;

    /* With `stacks` and `children`, and not under `inclusive_limit`. They add up to `children`. */
    const struct pcs_inclusive_stack *inclusive;
    size_t inclusive_count;
};

/* What a finding costs in one table. */
struct pcs_weighed_finding {
    const struct pcs_finding *finding;
    uint64_t weight;   /* of its lines' rows, and `indirect` */
    uint64_t indirect; /* in samples that its accesses explain, but that lie on none of its lines */
};

struct pcs_table {
    const char *name, *unit; /* never NULL; the unit is the period's */
    uint32_t role;           /* enum pcs_event_role; PCS_ROLE_COUNTER for "wall" */
    bool weighted;           /* samples have their own cost */
    struct pcs_cost total;   /* the sum of every row's `self` */

    uint32_t lacks;             /* the PCS_EVENT_NO_* flags that any recording had */
    uint32_t runs[PCS_BATCHES]; /* how many had the event, by batch */

    const struct pcs_row *rows; /* by children's weight, then own weight, then keys, unknown last */
    size_t row_count;
    const struct pcs_row_stack *stacks; /* those of all rows */
    size_t stack_count;

    /* With the option `annotate`, heaviest first. See profile/annotation.h. */
    const struct pcs_annotation *annotations;
    size_t annotation_count;

    /* For a table that has waits. */
    uint64_t estimated;              /* the weight of those whose stacks are */
    const struct pcs_stalls *stalls; /* with the option `stalls` or `longest`; otherwise NULL */

    /* With the key dcacheline: one for each of the result's, heaviest first. */
    const struct pcs_weighed_finding *findings;
    size_t finding_count;

    /* Where stacks are kept: samples whose stack is cut short, or has no user part at all. */
    uint64_t cut_stacks, missing_stacks;

    /* With a key that keeps the origin: samples by enum pcs_origin, and those with none by the
     * reason. */
    uint64_t origins[PCS_ORIGIN_UNSTATED + 1];
    uint64_t no_address[PCS_NO_ADDRESS_COUNT];

    /*
     * With a key of types, the samples that have none: by the reason if their instruction is known,
     * and otherwise by why it is not. Some others have a type but no field.
     */
    uint64_t no_type[PCS_NO_TYPE_COUNT], no_instruction[PCS_NO_ADDRESS_COUNT], only_type;
};

struct pcs_result {
    struct pcs_keys keys;
    bool has_children, has_stacks;

    const char *command; /* that made the first recording, or NULL */
    uint32_t recordings;

    bool complete;      /* no input had a gap */
    bool watched;       /* some recording was made with --watch */
    bool runs_unstated; /* a reduced recording did not say how many runs it sums */
    uint64_t lost, throttled;
    uint64_t unsampled;       /* nanoseconds of CPU time that no sample holds */
    uint32_t unsampled_cause; /* enum pcs_unsampled */
    uint64_t doubtful;        /* nanoseconds that may wrongly count as the kernel's */
    uint64_t duration;        /* of all recordings together, in nanoseconds */
    uint64_t end;             /* of the longest */
    uint64_t quantum;         /* with the key time, whose values are the starts of slices */

    struct pcs_speeds speeds;
    struct pcs_processor_limits limits;
    struct pcs_findings findings; /* with the key dcacheline */

    const struct pcs_table *tables; /* in the order that the events first came */
    size_t table_count;

    /* Sites are in order of name and calls in preorder, so stacks sort by their calls' ids. */
    const struct pcs_site *sites; /* by id; site 0 is unused */
    const struct pcs_call *calls;
    uint32_t site_count, call_count; /* one more than the highest id */
};

/* Whether its rows have a `run_weight`. */
static inline bool pcs_result_has_runs(const struct pcs_result *result)
{
    return pcs_key_set_keep(pcs_keys_set(&result->keys)) & (PCS_KEEP_RECORDING | PCS_KEEP_LABEL);
}

void pcs_result_free(struct pcs_result *result);

#endif

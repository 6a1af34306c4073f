/*
 * The cache lines of a store, what each thread did to them, and the
 * evidence that threads did so at once. Counts are doubles because they fade.
 */
#ifndef PCS_SHARING_EVIDENCE_H
#define PCS_SHARING_EVIDENCE_H

#include "base/set.h"
#include "projection/projector.h"
#include "sharing/cacheline.h"

/* A line is in one address space, or in one file, or else it is the kernel's. */
struct pcs_cacheline_key {
    uint64_t position; /* the address, or the offset in the file */
    uint64_t inode, generation;
    uint32_t major, minor;
    uint32_t space;
    uint32_t mode; /* enum pcs_mode */
    uint32_t recording;
    uint16_t in_file, size;
};

/* Counts of intervals between a thread's consecutive samples on the line; see docs/sharing.md. */
struct pcs_intervals {
    double alone;   /* short, and no other CPU used the line meanwhile */
    double visited; /* of any length, in which another thread used it, on any CPU */
    double queued;  /* in which other threads used it, but only on the same CPU */
    double met;     /* short, and another CPU used it */
    double running; /* the thread ran throughout, and another CPU used it */
    double firm;    /* both `met` and `running` */

    /* The part of `visited` and `met` that is bursts of hits. */
    double visited_bursts, met_bursts;

    /* Those that ended right after another CPU's sample, and how many would by chance. */
    double coincident, coincident_by_chance;

    /* Not intervals, but samples that cast doubt on them. */
    double disordered; /* came after a later one */
    double hitm;       /* found the line changed in another core's cache */
};

struct pcs_cacheline_state {
    uint64_t address;       /* the lowest */
    uint64_t file_offset;   /* if the region is a file's */
    uint64_t module_offset; /* what its variables' bounds compare with */
    pcs_module_id module;
    pcs_region_id region;
    uint32_t pid;
    uint32_t stack_tid; /* if it lies in that thread's stack */
    uint32_t access_count, meeting_count;
    uint32_t intervals; /* most lines have none, and share the zeroed id 0 */
    bool crowded;
};

/* All that tells a line's accesses apart. Most lines are used in the same few manners. */
struct pcs_access_manner {
    uint16_t offset, size;
    uint32_t pid, tid;
    pcs_frame_id frame;
    pcs_frame_id caller; /* if that is a library's, the program's own frame that led to it */
    uint32_t atomic;     /* enum pcs_atomic */
    uint32_t site;       /* whose delays it explains, or 0 */
    pcs_symbol_id variable;
    pcs_string_id field;
    pcs_type_id type;
    uint32_t typeoff, is_indexed;
    pcs_stack_id alloc;
    pcs_string_id allocator;
    uint64_t alloc_size, alloc_offset;
};

struct pcs_access_key {
    uint32_t line, manner;
};

struct pcs_access_counts {
    double samples, watched, reads, writes;
    float bursts[PCS_HIT_KINDS], writing_bursts[PCS_HIT_KINDS];
};

/* Timer samples of a threaded process. Those that need no explanation have only a reason. */
struct pcs_delay_key {
    uint32_t recording, pid;
    uint32_t site; /* the stream's, or one that stands for the sampled instruction */
    uint32_t line; /* that the samples are on, as at a fence; or 0 */
    pcs_frame_id frame;
    uint16_t reason; /* enum pcs_no_address */
    uint8_t has_address;
    uint8_t coverage; /* enum pcs_coverage */
};

struct pcs_delay_counts {
    double samples, time;
};

/* `other` came during a short interval that `owner` ended. Both are accesses. */
struct pcs_meeting_key {
    uint32_t owner, other;
};

struct pcs_meeting_counts {
    double met, firm;
};

/* Each vector is indexed by the ids of the set before it. */
struct pcs_evidence {
    struct pcs_set keys;
    PCS_VEC(struct pcs_cacheline_state) states;
    PCS_VEC(struct pcs_intervals) intervals; /* by the ids that the states have */
    struct pcs_set manners, accesses;
    PCS_VEC(struct pcs_access_counts) access_counts;
    struct pcs_set meetings;
    PCS_VEC(struct pcs_meeting_counts) meeting_counts;
    struct pcs_set delays;
    PCS_VEC(struct pcs_delay_counts) delay_counts;
};

static inline const struct pcs_cacheline_key *pcs_line_key(const struct pcs_evidence *lines,
                                                           uint32_t line)
{
    return pcs_set_key(&lines->keys, line);
}

static inline const struct pcs_access_key *pcs_access_key(const struct pcs_evidence *lines,
                                                          uint32_t access)
{
    return pcs_set_key(&lines->accesses, access);
}

static inline const struct pcs_access_manner *pcs_access_manner(const struct pcs_evidence *lines,
                                                                uint32_t access)
{
    return pcs_set_key(&lines->manners, pcs_access_key(lines, access)->manner);
}

void pcs_evidence_init(struct pcs_evidence *lines);
void pcs_evidence_free(struct pcs_evidence *lines);

/* The line's id. If `*is_new`, the caller fills its state. */
uint32_t pcs_evidence_add_cacheline(struct pcs_evidence *lines, const struct pcs_cacheline_key *key,
                                    bool *is_new);

/* The line's own, to add to. They last until the next call. */
struct pcs_intervals *pcs_evidence_intervals(struct pcs_evidence *lines, uint32_t line);

/* The access's id, or 0 if the line has too many: it is then counted, but under no thread. */
uint32_t pcs_evidence_add_access(struct pcs_evidence *lines, uint32_t line,
                                 struct pcs_access_manner manner,
                                 const struct pcs_access_counts *counts);

void pcs_evidence_add_meeting(struct pcs_evidence *lines, struct pcs_meeting_key key,
                              struct pcs_meeting_counts counts);

void pcs_evidence_add_delay(struct pcs_evidence *lines, const struct pcs_delay_key *key,
                            struct pcs_delay_counts counts);

/* Gives its entries their ids in the projector's target. */
void pcs_project_access(struct pcs_projector *projector, struct pcs_access_manner *manner);

/* How lines move to another store. */
struct pcs_evidence_move {
    const struct pcs_evidence *from;
    struct pcs_evidence *to;
    struct pcs_projector *projector;
    uint32_t first_recording; /* is added to each line's */
    double factor;            /* multiplies all counts */
    uint32_t *ids;            /* by id in `from`; starts as NULL */
};

/* Moves one line, if it has not moved yet, and returns its new id. 0 stays 0. */
uint32_t pcs_evidence_move_cacheline(struct pcs_evidence_move *move, uint32_t line);

/* Moves the lines that only hits know of, and then all that is known of the lines that moved. */
void pcs_evidence_move_finish(struct pcs_evidence_move *move);

#endif

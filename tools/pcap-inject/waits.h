/*
 * Follows each thread of one recording off the CPU and back, and says how long it waited, where
 * and why. It keeps one entry for each live thread.
 *
 * What ends a wait, from the best evidence to the worst: the thread's switch-in record; a
 * sched_stat sample that states the length; another thread's sched_switch sample that names it as
 * the next; its own next sample.
 */
#ifndef PCS_INJECT_WAITS_H
#define PCS_INJECT_WAITS_H

#include "format/copier.h"

struct waits;

/*
 * Takes a wait, or a part of one, as a sample that lacks only its event. `count` is 1 in the last
 * part and 0 in the others.
 */
typedef void waits_emit(void *context, const struct pcs_sample *sample);

/* Ids in records and samples are those of `dict`, which must outlive the result. */
struct waits *waits_new(struct pcs_dict *dict, waits_emit *emit, void *context);
void waits_free(struct waits *waits);

/* Takes the recording's records in time order, and emits what is due before each. */
void waits_take(struct waits *waits, const struct pcs_record *record);

/* Replaces every id that is held with its copy. */
void waits_translate(struct waits *waits, struct pcs_copier *copier);

struct waits_tally {
    bool has_evidence;        /* the recording tells of switches */
    bool is_filtered;         /* but not of those before some point in a thread's life */
    uint64_t ended_by_sample; /* waits that may include a little running */
    uint64_t cut_short;       /* by loss or damage */
};

const struct waits_tally *waits_tally(const struct waits *waits);

#endif

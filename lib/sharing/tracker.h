/* Turns one recording's samples and hits, in time order, into evidence about cache lines. */
#ifndef PCS_SHARING_TRACKER_H
#define PCS_SHARING_TRACKER_H

#include "sharing/evidence.h"

struct pcs_tracker;

enum pcs_sampler {
    PCS_SAMPLER_UNSTATED, /* a hand-written event with no rate, whose CPUs may be placeholders */
    PCS_SAMPLER_OTHER,
    PCS_SAMPLER_TIMER, /* it fires after each `period` nanoseconds that the thread has run */
    PCS_SAMPLER_HIT,   /* a breakpoint or a watchpoint */
};

struct pcs_tracker *pcs_tracker_new(uint32_t recording);
void pcs_tracker_free(struct pcs_tracker *tracker);

/* The recorder set breakpoints wherever threads ran, or in only some of them. */
void pcs_tracker_note_breakpoints(struct pcs_tracker *tracker, bool is_partial);

/* As the recording states it. What can be no size of a line is passed over. */
void pcs_tracker_note_line_size(struct pcs_tracker *tracker, uint32_t size);

/* The ptrace sampler stops a thread for each sample, which must not pass for a wait. */
void pcs_tracker_note_sampler(struct pcs_tracker *tracker, bool is_ptrace);

void pcs_tracker_mmap(struct pcs_tracker *tracker, const struct pcs_mmap2 *mmap);
void pcs_tracker_exit(struct pcs_tracker *tracker, const struct pcs_fork *exit);

/*
 * Takes every hit and sample, with or without an address. Returns the line of its first byte, or 0.
 * `projector` leads from the sample's dictionary to that of `lines`.
 */
uint32_t pcs_tracker_sample(struct pcs_tracker *tracker, struct pcs_evidence *lines,
                            struct pcs_projector *projector, const struct pcs_record *record,
                            enum pcs_sampler sampler);

/* Call when the lines have moved to another store, and so have other ids. */
void pcs_tracker_forget_cachelines(struct pcs_tracker *tracker);

#endif

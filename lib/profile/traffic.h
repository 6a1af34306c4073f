/*
 * Private to lib/profile. Follows one recording's data accesses in time order: finds the cache line
 * of each, and notes which threads use a line at once. docs/sharing.md gives the reasoning.
 */
#ifndef PCS_PROFILE_TRAFFIC_H
#define PCS_PROFILE_TRAFFIC_H

#include "profile/lines.h"

struct pcs_traffic;

enum pcs_sampler {
    PCS_SAMPLER_UNSTATED, /* a hand-written event with no rate, whose CPUs may be placeholders */
    PCS_SAMPLER_OTHER,
    PCS_SAMPLER_TIMER, /* it fires after each `period` nanoseconds that the thread has run */
    PCS_SAMPLER_WATCH,
};

struct pcs_traffic *pcs_traffic_new(uint32_t recording);
void pcs_traffic_free(struct pcs_traffic *traffic);

void pcs_traffic_mmap(struct pcs_traffic *traffic, const struct pcs_mmap2 *mmap);
void pcs_traffic_exit(struct pcs_traffic *traffic, const struct pcs_fork *exit);

/*
 * Takes every sample, with or without an address. Returns the line that holds its first byte, or 0.
 * `projector` leads from the sample's dictionary to that of `lines`.
 */
uint32_t pcs_traffic_sample(struct pcs_traffic *traffic, struct pcs_lines *lines,
                            struct pcs_projector *projector, const struct pcs_record *record,
                            enum pcs_sampler sampler);

/* Call when the lines have moved to another store, and so have other ids. */
void pcs_traffic_forget_lines(struct pcs_traffic *traffic);

#endif

/*
 * A thread that is born while the recorder attaches may have inherited all of its creator's taps,
 * some or none. Nothing tells which, so it is given its own, and may then report everything twice,
 * as may all its descendants. Records say which tap they came from: for each thread, event and CPU,
 * the first tap to speak is believed and any other ignored.
 */
#ifndef PCS_CAPTURE_TWINS_H
#define PCS_CAPTURE_TWINS_H

#include "base/map.h"
#include "perfabi/record.h"

/* A zeroed one is empty. */
struct pcs_twins {
    struct pcs_map threads; /* to a map from event and CPU to the id that is believed */
    uint32_t exited[256];   /* the last few, kept for the twins of their last records */
    size_t exits;
};

/* Takes records in time order, and says whether this one repeats another. */
bool pcs_twins_is_repeat(struct pcs_twins *twins, uint32_t event,
                         const struct pcs_perf_record *record);

/* Leaves it empty and usable. */
void pcs_twins_free(struct pcs_twins *twins);

#endif

/* Works out what kind of neighbours a false-sharing line holds, which decides the cure. */
#ifndef PCS_REPORT_SHARING_REMEDY_H
#define PCS_REPORT_SHARING_REMEDY_H

#include "sharing/cacheline.h"

enum pcs_neighbours {
    PCS_NEIGHBOURS_OBJECTS,   /* of one type, as in an array */
    PCS_NEIGHBOURS_ELEMENTS,  /* of an array of numbers or locks, which cannot be padded as they are
                               */
    PCS_NEIGHBOURS_FIELDS,    /* of one object */
    PCS_NEIGHBOURS_VARIABLES, /* static ones */
    PCS_NEIGHBOURS_BLOCKS,    /* from separate allocations */
    PCS_NEIGHBOURS_UNKNOWN,
    PCS_NEIGHBOURS_KINDS,
};

/* Two accesses that must come apart. */
struct pcs_conflict {
    const struct pcs_cacheline_access *below, *above;
};

struct pcs_remedy {
    struct pcs_conflict conflicts[PCS_NEIGHBOURS_KINDS]; /* the busiest of each kind, or NULLs */
    /* The fields and variables at which a new line must begin, in order. */
    const struct pcs_cacheline_access *breaks[PCS_LONGEST_CACHELINE];
    size_t break_count;
    enum pcs_language language;
};

struct pcs_remedy pcs_remedy_for(const struct pcs_cacheline *line);

#endif

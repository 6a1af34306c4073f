/* Private to lib/profile: the verdict on a cache line. docs/sharing.md states the rule. */
#ifndef PCS_PROFILE_SHARING_H
#define PCS_PROFILE_SHARING_H

#include "profile/lines.h"
#include "profile/result.h"

struct pcs_meeting {
    uint32_t host, guest; /* in the line's accesses */
    struct pcs_meeting_counts counts;
};

struct pcs_line_evidence {
    struct pcs_line_access *accesses;
    size_t access_count;
    const struct pcs_meeting *meetings;
    size_t meeting_count;
    const struct pcs_gaps *gaps;
};

/* Sets the line's `threads`, its verdict and all that goes with it, and each access's `group`. */
void pcs_sharing_judge(struct pcs_line *line, const struct pcs_line_evidence *evidence);

#endif

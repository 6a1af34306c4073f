/* What the recorded processors keep a report from seeing, as the recordings' info states it. */
#ifndef PCS_PROFILE_PROCESSOR_H
#define PCS_PROFILE_PROCESSOR_H

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "sharing/cacheline.h"

struct pcs_processor_limits {
    bool is_undecoded;    /* its timer samples cannot have data addresses */
    uint32_t longer_line; /* the bytes of a cache line, if more than a row of dcacheline; or 0 */
};

static inline void pcs_processor_limits_merge(struct pcs_processor_limits *limits,
                                              struct pcs_processor_limits other)
{
    limits->is_undecoded |= other.is_undecoded;
    limits->longer_line = PCS_MAX(limits->longer_line, other.longer_line);
}

static inline void pcs_processor_limits_see(struct pcs_processor_limits *limits, const char *key,
                                            const char *value)
{
    uint32_t line = strcmp(key, PCS_INFO_CACHELINE_SIZE) ? 0 : (uint32_t)strtoul(value, NULL, 10);
    pcs_processor_limits_merge(limits, (struct pcs_processor_limits){
                                           .is_undecoded = strcmp(key, PCS_INFO_UNDECODED) == 0,
                                           .longer_line = line > PCS_LONGEST_CACHELINE ? line : 0,
                                       });
}

#endif

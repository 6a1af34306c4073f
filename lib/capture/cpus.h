/* Lists of CPUs, as the kernel and users write them: "0-3,8". */
#ifndef PCS_CAPTURE_CPUS_H
#define PCS_CAPTURE_CPUS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    PCS_MAX_CPUS = 8192 /* the most that Linux can be built for */
};

/* A zeroed set is empty. */
struct pcs_cpus {
    uint64_t bits[PCS_MAX_CPUS / 64];
};

static inline bool pcs_cpus_has(const struct pcs_cpus *cpus, int cpu)
{
    return cpus->bits[cpu / 64] >> cpu % 64 & 1;
}

int pcs_cpus_count(const struct pcs_cpus *cpus);

/* Adds the CPUs of a list, which may end in a newline. */
PCS_MUST_CHECK bool pcs_cpus_parse(struct pcs_cpus *cpus, const char *text,
                                   struct pcs_error *error);

/* Adds the CPUs that are online now. */
void pcs_cpus_online(struct pcs_cpus *cpus);

/* Confines the calling thread to that CPU. False if it may not run there. */
bool pcs_cpus_pin_self(int cpu);

/* Asks that the calling thread take a CPU from others as soon as it wakes. */
void pcs_cpus_hurry_self(void);

#endif

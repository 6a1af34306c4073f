/* What could not be named, and why: the matter of pcap-sym's closing note. A zeroed one is empty.
 */
#ifndef PCS_SYMBOL_SHORTFALL_H
#define PCS_SYMBOL_SHORTFALL_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum pcs_lack {
    PCS_LACK_MISSING,
    PCS_LACK_UNREADABLE,
    PCS_LACK_NOT_REGULAR,
    PCS_LACK_MALFORMED,
    PCS_LACK_CHANGED,
    PCS_LACK_UNVERIFIABLE,
    PCS_LACK_STRIPPED,
    PCS_LACK_JIT,
    PCS_LACK_KERNEL,
    PCS_LACK_VDSO,
    PCS_LACK_DEBUG_FILE, /* functions have names, but lines or inlined calls are missing */
};

struct pcs_amount {
    double weight, samples; /* sums that cannot overflow */
};

struct pcs_lacking_module {
    char *path;
    enum pcs_lack reason;
    char *detail; /* with PCS_LACK_DEBUG_FILE, what went wrong */
    struct pcs_amount amount;
    bool is_named_later; /* by NAME records, so the amount overstates it */
};

struct pcs_shortfall {
    PCS_VEC(struct pcs_lacking_module) modules;
    struct pcs_amount total;
    bool has_mixed_events; /* whose weights do not add up, so shares go by samples */
    bool has_reduced; /* code without names in a reduced stream, which is counted nowhere else */
};

/* The entry, added if it is new; valid until the next call. Past 256, the lightest gives way. */
PCS_NEVER_NULL struct pcs_lacking_module *
pcs_shortfall_entry(struct pcs_shortfall *shortfall, const char *path, enum pcs_lack reason);

/* The module's part of the total, in percent. */
double pcs_shortfall_percent(const struct pcs_shortfall *shortfall,
                             const struct pcs_lacking_module *module);

/* Heaviest first. */
void pcs_shortfall_sort(struct pcs_shortfall *shortfall);

void pcs_shortfall_free(struct pcs_shortfall *shortfall);

#endif

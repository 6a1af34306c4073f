/* Where a recording tool means something other than the kernel would by the same record. */
#ifndef PCS_PERFDATA_QUIRKS_H
#define PCS_PERFDATA_QUIRKS_H

#include "perfdata/catalog.h"

/* A zeroed one has seen no record. */
struct pcs_quirks {
    bool off_cpu_totals;      /* the recording ends in samples of threads that are long dead */
    uint64_t lost_in_passing; /* by LOST records */
    uint64_t lost_in_total;   /* by perf's closing summary */
};

/* Call it for each event, once it has its name. */
void pcs_quirks_see_event(struct pcs_quirks *quirks, const struct pcs_perf_event *event);

/* Rewrites the record to what the kernel would have written. False if it is to be dropped. */
bool pcs_quirks_mend(struct pcs_quirks *quirks, const struct pcs_catalog *catalog, uint32_t event,
                     struct pcs_perf_record *record);

/* At the end: a record of the loss that no other record has told of, if there is any. */
bool pcs_quirks_untold_loss(const struct pcs_quirks *quirks, struct pcs_perf_record *record);

#endif

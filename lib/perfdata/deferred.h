/*
 * Joins deferred callchains to their samples. The kernel writes a sample's user frames only when
 * its thread returns to user mode, so the sample has to wait; and what follows it waits too, as
 * far as memory allows, to keep the order.
 */
#ifndef PCS_PERFDATA_DEFERRED_H
#define PCS_PERFDATA_DEFERRED_H

#include "perfabi/order.h"
#include "perfabi/record.h"

struct pcs_deferred;

struct pcs_deferred *pcs_deferred_new(void);
void pcs_deferred_free(struct pcs_deferred *deferred);

/*
 * Shows it the next record, raw and decoded. If it returns true it has kept or used the record;
 * otherwise nothing is waiting, and the caller goes on with it. Take all that is ready first.
 */
bool pcs_deferred_offer(struct pcs_deferred *deferred, const struct pcs_order_item *item,
                        const struct pcs_perf_record *record);

/* No more will come. Samples that still wait go on with their kernel frames. */
void pcs_deferred_finish(struct pcs_deferred *deferred);

/* The next record that is ready; its `time` means nothing. Valid until the next call here. */
bool pcs_deferred_next(struct pcs_deferred *deferred, struct pcs_order_item *item);

#endif

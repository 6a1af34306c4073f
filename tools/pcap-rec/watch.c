#include "watch.h"

void rec_watch_declare(struct pcs_ingest *ingest)
{
    for (int kind = 0; kind < PCS_WATCH_KINDS; kind++) {
        struct pcs_perf_event event = {
            .attr = pcs_watchpoint_attr(kind), .name = "watch", .auxiliary = true};
        pcs_ingest_add_event(ingest, &event, PCS_ROLE_WATCH);
    }
}

void rec_watch_on_access(void *watch, const struct pcs_ingest_access *access)
{
    /* A hit must not keep its own line hot. */
    if (access->sample->origin != PCS_ORIGIN_WATCH)
        pcs_watch_touch(watch, access->pid, access->sample->addr, access->region);
}

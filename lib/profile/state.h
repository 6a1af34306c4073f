/* Private to lib/profile: what a profile holds, for the files that finish or write it. */
#ifndef PCS_PROFILE_STATE_H
#define PCS_PROFILE_STATE_H

#include "base/map.h"
#include "layout/reuse.h"
#include "profile/budget.h"
#include "profile/cost.h"
#include "profile/events.h"
#include "profile/listing.h"
#include "profile/profile.h"
#include "profile/store.h"
#include "sharing/tracker.h"
#include "waits/survey.h"

/* A profile that fades counts in these parts of a sample. */
enum {
    PCS_FADING_UNIT = 256
};

/* Later slices of time are unknown, which bounds the pieces that one wait is cut into. */
enum {
    PCS_MAX_SLICES = 1 << 22
};

/* An event of the present recording. */
struct pcs_route {
    uint32_t event; /* the profile's, or 0 if its samples are not counted */
    enum pcs_sampler sampler;
    bool is_waits; /* its samples are single waits, or their parts */
    bool joins_waits;
};

/* How many runs there are, and how many of them have just one half of "wall". */
struct pcs_run_counts {
    uint32_t all, only_clock, only_off_cpu;
};

struct pcs_profile {
    struct pcs_profile_options options;
    struct pcs_store_plan plan;
    struct pcs_profile_events events;
    struct pcs_store *past;     /* the recordings that have ended */
    uint32_t recordings;        /* the present one too */
    struct pcs_run_counts runs; /* of the past */
    struct pcs_listing listing; /* with the option `annotate` */
    char *command;              /* the first that a recording stated, or NULL */
    uint64_t lost, throttled, duration;
    uint64_t unsampled, doubtful;
    uint32_t unsampled_cause;
    bool by_ptrace; /* some recording, whose kernel samples therefore name no functions */
    struct pcs_speeds speeds;
    struct pcs_processor_limits limits;
    bool damaged, truncated, runs_unstated, watched;
    uint64_t latest;                   /* the end of the longest of them */
    struct pcs_wait_findings findings; /* with the option `stalls` */

    /* The present recording, whose frames may yet be given names. */
    struct pcs_store *present;
    const char *input_name;
    char *name, *label;           /* as it gave them last, or NULL */
    struct pcs_run_counts stated; /* if it is a reduced one */
    struct pcs_loader loader;
    struct pcs_budget budget;
    struct pcs_tracker *tracker;        /* with the key dcacheline */
    struct pcs_recent_objects *objects; /* with the key type */
    PCS_VEC(struct pcs_route) routes;   /* by the recording's event ids */
    struct pcs_map waits;               /* by tid: the parts so far of a wait that goes on */
    struct pcs_wait_survey *survey;
    uint32_t modules_kept; /* by the last renewal */
    bool has_clock;
    bool needs_records; /* its samples are more than a thread, a stack and a cost */
    uint64_t now;
};

/* Says when the next sample for the loader was taken. */
static inline void pcs_profile_set_time(struct pcs_profile *profile, uint64_t time)
{
    if (!(profile->plan.keep & PCS_KEEP_TIME))
        return;
    uint64_t slice = time / profile->options.quantum;
    profile->loader.slice = slice < PCS_MAX_SLICES ? (uint32_t)slice + 1 : 0;
}

static inline struct pcs_cost pcs_profile_cost(const struct pcs_profile *profile, uint64_t samples,
                                               uint64_t period, uint64_t weight)
{
    struct pcs_cost cost = {samples, period, weight, (double)weight * (double)weight};
    if (samples > 1)
        cost.squares /= (double)samples;
    return profile->options.fades ? pcs_cost_scale(&cost, PCS_FADING_UNIT) : cost;
}

/* The loader, opened if need be. */
struct pcs_loader *pcs_profile_loader(struct pcs_profile *profile, const struct pcs_dict *dict);

/* waits.c. The loader must be open. */
void pcs_profile_add_wait(struct pcs_profile *profile, const struct pcs_record *record,
                          struct pcs_route route);
void pcs_profile_forget_waits(struct pcs_profile *profile);

/* All recordings so far in a new store, with every late name applied. */
struct pcs_store *pcs_profile_gather(const struct pcs_profile *profile);

/* The keys that a reduced stream must be able to answer for these options. */
uint64_t pcs_profile_needed_keys(const struct pcs_profile_options *options);

#endif

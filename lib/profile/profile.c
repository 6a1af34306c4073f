/* Takes records into a profile, and merges and fades profiles. */
#include "format/words.h"
#include "profile/cost.h"
#include "profile/state.h"

uint64_t pcs_profile_needed_keys(const struct pcs_profile_options *options)
{
    bool needs_stacks = options->children || options->stacks;
    return pcs_keys_set(&options->keys) | (needs_stacks ? PCS_KEY_BIT(PCS_KEY_CALLCHAIN) : 0) |
           (options->annotate.is_made ? PCS_KEY_BIT(PCS_KEY_IP) | PCS_KEY_BIT(PCS_KEY_FIELD) : 0);
}

struct pcs_profile *pcs_profile_new(const struct pcs_profile_options *options)
{
    struct pcs_profile *profile = PCS_NEW(struct pcs_profile);
    profile->options = *options;
    /* A stack can lead to a caller's row only if it tells that row from the others. */
    if (options->children && pcs_key_set_keep(pcs_keys_set(&options->keys)) & PCS_KEEP_SRCLINE)
        profile->options.srclines = true;
    for (enum pcs_key key = 0; key < pcs_key_count(); key++)
        if (pcs_profile_needed_keys(options) & PCS_KEY_BIT(key))
            pcs_store_plan_add(&profile->plan, pcs_key_info(key));
    if (options->srclines)
        profile->plan.keep |= PCS_KEEP_SRCLINE;
    if (options->compared)
        profile->plan.keep |= PCS_KEEP_STACK | PCS_KEEP_BATCH;
    if (!options->quantum)
        profile->options.quantum = PCS_DEFAULT_QUANTUM;
    if (options->stalls || options->longest)
        profile->findings.dict = pcs_dict_new();
    pcs_profile_events_init(&profile->events, options->event);
    profile->past = pcs_store_new(&profile->plan);
    profile->present = pcs_store_new(&profile->plan);
    return profile;
}

void pcs_profile_name_input(struct pcs_profile *profile, const char *name)
{
    profile->input_name = name;
}

void pcs_profile_free(struct pcs_profile *profile)
{
    if (!profile)
        return;
    pcs_loader_close(&profile->loader);
    pcs_tracker_free(profile->tracker);
    pcs_recent_objects_free(profile->objects);
    pcs_profile_forget_waits(profile);
    pcs_wait_survey_free(profile->survey);
    pcs_wait_findings_free(&profile->findings);
    pcs_store_free(profile->past);
    pcs_store_free(profile->present);
    pcs_budget_reset(&profile->budget);
    pcs_profile_events_free(&profile->events);
    pcs_listing_free(&profile->listing);
    free(profile->command);
    PCS_VEC_FREE(&profile->routes);
    free(profile->name);
    free(profile->label);
    free(profile);
}

static void swap_stores(struct pcs_store **a, struct pcs_store **b)
{
    struct pcs_store *store = *a;
    *a = *b;
    *b = store;
}

/* A copy leaves out the entries that no cell uses any more, which frees their memory. */
static void renew(struct pcs_store **store, const struct pcs_absorption *how)
{
    struct pcs_store *copy = pcs_store_new(&(*store)->plan);
    pcs_store_absorb(copy, *store, how);
    pcs_store_free(*store);
    *store = copy;
}

static uint32_t count_modules(const struct pcs_store *store)
{
    return store->dict->tables[PCS_KIND_MODULE].count;
}

static void renew_present(struct pcs_profile *profile, struct pcs_absorption how)
{
    pcs_loader_close(&profile->loader);
    pcs_profile_forget_waits(profile);
    if (profile->tracker)
        pcs_tracker_forget_cachelines(profile->tracker);
    how.awaits_names = true;
    renew(&profile->present, &how);
    pcs_budget_reset(&profile->budget);
    profile->modules_kept = count_modules(profile->present);
}

static bool counts_role(const struct pcs_profile *profile, uint32_t role)
{
    for (size_t i = 0; i < profile->routes.count; i++) {
        uint32_t event = profile->routes.items[i].event;
        if (event && profile->events.list.items[event].role == role)
            return true;
    }
    return false;
}

static uint32_t present_runs(const struct pcs_profile *profile)
{
    return PCS_MAX(profile->stated.all, 1);
}

static uint32_t present_number(const struct pcs_profile *profile)
{
    return PCS_MAX(profile->recordings, 1) - 1;
}

static void count_runs(struct pcs_profile *profile)
{
    const bool clock = counts_role(profile, PCS_ROLE_CLOCK);
    const bool waits = counts_role(profile, PCS_ROLE_OFF_CPU);
    const uint32_t runs = profile->routes.count ? present_runs(profile) : 0;
    profile->runs.all += runs;
    if (clock)
        profile->runs.only_clock += waits ? profile->stated.only_clock : runs;
    if (waits)
        profile->runs.only_off_cpu += clock ? profile->stated.only_off_cpu : runs;
    profile->stated = (struct pcs_run_counts){0};
}

static void end_recording(struct pcs_profile *profile)
{
    count_runs(profile);
    pcs_listing_end_input(&profile->listing);
    if (profile->survey)
        pcs_wait_survey_finish(profile->survey, profile->now,
                               profile->name ? profile->name : profile->input_name,
                               &profile->findings);
    pcs_wait_survey_free(profile->survey);
    profile->survey = NULL;
    profile->latest = PCS_MAX(profile->latest, profile->now);
    free(profile->name);
    free(profile->label);
    profile->name = profile->label = NULL;
    pcs_loader_close(&profile->loader);
    pcs_tracker_free(profile->tracker);
    pcs_recent_objects_free(profile->objects);
    pcs_profile_forget_waits(profile);
    profile->tracker = NULL;
    profile->objects = NULL;
    profile->routes.count = 0;
    profile->has_clock = false;
    profile->modules_kept = 0;
    profile->duration = pcs_saturating_add(profile->duration, profile->now);
    profile->now = 0;

    /* The usual input is one recording with no late names, which is worth not copying. */
    if (!profile->past->cells.count && !profile->present->names.count)
        swap_stores(&profile->past, &profile->present);
    else
        pcs_store_absorb(profile->past, profile->present, &(struct pcs_absorption){0});
    pcs_store_free(profile->present);
    pcs_budget_reset(&profile->budget);
    profile->present = pcs_store_new(&profile->plan);
}

static void begin_recording(struct pcs_profile *profile)
{
    end_recording(profile);
    if (profile->plan.keep & PCS_KEEP_CACHELINE)
        profile->tracker = pcs_tracker_new(profile->recordings);
    if (profile->findings.dict)
        profile->survey = pcs_wait_survey_new(profile->options.longest);
    if (pcs_keys_find(&profile->options.keys, PCS_KEY_TYPE) >= 0)
        profile->objects = pcs_recent_objects_new();
    profile->needs_records = pcs_store_plan_has_details(&profile->plan) || profile->options.longest;
    profile->recordings++;
}

static bool check_reduced(const struct pcs_profile *profile, const char *reduced_to,
                          struct pcs_error *error)
{
    uint64_t needed = pcs_profile_needed_keys(&profile->options), kept = 0;
    for (const char *word = reduced_to; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        kept |= PCS_KEY_BIT(pcs_key_named(word, length));
        word += length;
    }
    if (kept & PCS_KEY_BIT(PCS_KEY_CALLCHAIN)) /* its innermost frame has these */
        kept |= PCS_KEY_BIT(PCS_KEY_SYMBOL) | PCS_KEY_BIT(PCS_KEY_DSO);
    uint64_t lacking = needed & ~kept;
    if (lacking) {
        enum pcs_key key = __builtin_ctzll(lacking);
        return PCS_FAIL(error,
                        "this stream was reduced to %s, so it cannot tell %s; use those keys, or "
                        "reduce the original recordings again with %s in --sort",
                        reduced_to, pcs_key_name(key), pcs_key_name(key));
    }
    if (pcs_key_set_keep(kept) & ~profile->plan.keep & PCS_KEEP_BRANCH)
        return PCS_FAIL(error,
                        "this stream was reduced to %s, so it counts branches and not samples; "
                        "keep one of its branch keys in --sort",
                        reduced_to);
    return true;
}

static enum pcs_sampler sampler_of(const struct pcs_event *event)
{
    if (event->role == PCS_ROLE_WATCH)
        return PCS_SAMPLER_HIT;
    if (!event->rate)
        return PCS_SAMPLER_UNSTATED;
    return event->role == PCS_ROLE_CLOCK ? PCS_SAMPLER_TIMER : PCS_SAMPLER_OTHER;
}

static bool add_event(struct pcs_profile *profile, const struct pcs_dict *dict,
                      const struct pcs_event *event, struct pcs_error *error)
{
    const struct pcs_profile_event described = {
        .name = pcs_dict_string(dict, event->name),
        .unit = pcs_dict_string(dict, event->unit),
        .role = event->role,
        .auxiliary = event->flags & PCS_EVENT_AUXILIARY,
        .lacks = event->flags & (PCS_EVENT_NO_KERNEL_SAMPLES | PCS_EVENT_NO_KERNEL_STACKS |
                                 PCS_EVENT_NO_USER_STACKS),
        .runs = {present_runs(profile)},
    };
    struct pcs_route route = {
        .event = pcs_profile_events_add(&profile->events, &described, present_number(profile)),
    };
    profile->runs_unstated |= event->reduced_to && !profile->stated.all;
    if (!pcs_profile_events_may_report(&profile->events, route.event))
        route.event = 0;
    if (route.event && event->reduced_to &&
        !check_reduced(profile, pcs_dict_string(dict, event->reduced_to), error))
        return false;

    route.sampler = sampler_of(event);
    if (event->role == PCS_ROLE_WATCH) {
        profile->watched = true;
    } else if (event->role == PCS_ROLE_OFF_CPU) {
        if (route.event && event->reduced_to && profile->options.longest)
            return PCS_FAIL(error, "this stream was reduced to sums, so it has no single waits; "
                                   "give --longest the original recordings");
        route.is_waits = !event->reduced_to;
        profile->needs_records |= route.is_waits;
        route.joins_waits =
            profile->plan.keep & (PCS_KEEP_WAKER | PCS_KEEP_HOLDER) && !profile->options.fades;
    } else if (event->role == PCS_ROLE_CLOCK) {
        /* A second clock would count the same time again. A reduced stream's never overlap. */
        if (pcs_profile_events_want_wall(&profile->events) && profile->has_clock)
            route.event = 0;
        profile->has_clock |= route.event && !event->reduced_to;
    }
    PCS_VEC_EXTEND(&profile->routes, (size_t)event->id + 1);
    profile->routes.items[event->id] = route;
    return true;
}

/* Hardware keeps 64 at most, and perf makes up to 1,024 from a trace. */
static bool check_branches(const struct pcs_profile *profile, const struct pcs_dict *dict,
                           const struct pcs_sample *sample, struct pcs_error *error)
{
    enum {
        MOST_BRANCHES = 1024
    };
    size_t count = 0;
    for (pcs_branch_id id = profile->plan.keep & PCS_KEEP_BRANCH ? sample->branches : 0; id;
         count++)
        id = pcs_dict_branch(dict, id)->older;
    return count <= MOST_BRANCHES ||
           PCS_FAIL(error, "a sample has %zu branch records, and the branch keys take at most %d",
                    count, MOST_BRANCHES);
}

/* Each branch record counts as a sample, with an even part of the period. */
static void add_branches(struct pcs_profile *profile, struct pcs_sample sample, uint32_t event,
                         uint32_t cacheline)
{
    const struct pcs_dict *dict = profile->loader.main.from;
    uint64_t count = 0;
    for (pcs_branch_id id = sample.branches; id; id = pcs_dict_branch(dict, id)->older)
        count++;
    sample.flags &= ~PCS_SAMPLE_HAS_WEIGHT; /* a load's latency is not its branches' */
    for (count = PCS_MAX(count, 1); count; count--) {
        uint64_t part = sample.period / count;
        struct pcs_cost cost = pcs_profile_cost(profile, sample.count, part, part);
        pcs_loader_add_sample(&profile->loader, &sample, event, cacheline, &cost);
        sample.period -= part;
        sample.branches = pcs_dict_branch(dict, sample.branches)->older;
    }
}

static void set_run(struct pcs_profile *profile)
{
    pcs_loader_set_run(&profile->loader, profile->name ? profile->name : profile->input_name,
                       profile->label, present_number(profile));
}

struct pcs_loader *pcs_profile_loader(struct pcs_profile *profile, const struct pcs_dict *dict)
{
    if (!profile->loader.store) {
        pcs_loader_open(&profile->loader, dict, profile->present, NULL, true);
        set_run(profile);
    }
    return &profile->loader;
}

static void note_sampler(struct pcs_profile *profile, bool is_ptrace)
{
    profile->by_ptrace |= is_ptrace;
    if (profile->tracker)
        pcs_tracker_note_sampler(profile->tracker, is_ptrace);
}

static void add_info(struct pcs_profile *profile, const char *key, const char *value)
{
    enum {
        MOST_RUNS = 1 << 24
    };
    const uint32_t count = (uint32_t)PCS_MIN(strtoul(value, NULL, 10), MOST_RUNS);
    char **text = NULL;
    pcs_speeds_see(&profile->speeds, present_number(profile), key, value);
    pcs_processor_limits_see(&profile->limits, key, value);
    if (strcmp(key, PCS_INFO_RUNS) == 0)
        profile->stated.all = count;
    else if (strcmp(key, PCS_INFO_RUNS_WITHOUT_CLOCK) == 0)
        profile->stated.only_off_cpu = count;
    else if (strcmp(key, PCS_INFO_RUNS_WITHOUT_OFF_CPU) == 0)
        profile->stated.only_clock = count;
    else if (strcmp(key, PCS_INFO_BREAKPOINTS) == 0 && profile->tracker)
        pcs_tracker_note_breakpoints(profile->tracker, strcmp(value, PCS_BREAKPOINTS_PARTIAL) == 0);
    else if (strcmp(key, PCS_INFO_CACHELINE_SIZE) == 0 && profile->tracker)
        pcs_tracker_note_line_size(profile->tracker, count);
    else if (strcmp(key, PCS_INFO_UNSAMPLED_TIME) == 0)
        profile->unsampled = pcs_saturating_add(profile->unsampled, strtoull(value, NULL, 10));
    else if (strcmp(key, PCS_INFO_DOUBTFUL_TIME) == 0)
        profile->doubtful = pcs_saturating_add(profile->doubtful, strtoull(value, NULL, 10));
    else if (strcmp(key, PCS_INFO_UNSAMPLED_CAUSE) == 0 && !profile->unsampled_cause)
        pcs_word_parse(PCS_WORDS_UNSAMPLED, value, &profile->unsampled_cause);
    else if (strcmp(key, PCS_INFO_SAMPLER) == 0)
        note_sampler(profile, strcmp(value, PCS_SAMPLER_PTRACE) == 0);
    else if (strcmp(key, PCS_INFO_RECORDING) == 0)
        text = &profile->name;
    else if (strcmp(key, "command") == 0 && !profile->command)
        text = &profile->command;
    else if (strcmp(key, PCS_INFO_LABEL) == 0)
        text = &profile->label;
    if (!text)
        return;
    free(*text);
    *text = pcs_strdup(value);
    if (profile->loader.store)
        set_run(profile);
}

static void add_sample(struct pcs_profile *profile, const struct pcs_dict *dict,
                       const struct pcs_record *record)
{
    const struct pcs_sample *sample = &record->sample;
    const struct pcs_route route = profile->routes.items[sample->event];
    struct pcs_loader *loader = pcs_profile_loader(profile, dict);
    uint32_t cacheline = 0;
    if (profile->tracker)
        cacheline = pcs_tracker_sample(profile->tracker, &profile->present->evidence,
                                       &loader->other, record, route.sampler);
    if (!route.event || sample->origin == PCS_ORIGIN_WATCH)
        return;
    pcs_profile_set_time(profile, record->time);
    struct pcs_sample seen;
    if (profile->objects && !sample->reuse && sample->region) {
        seen = *sample;
        pcs_recent_objects_see(profile->objects, dict, record->time, &seen);
        sample = &seen;
    }
    if (profile->plan.keep & PCS_KEEP_BRANCH) {
        add_branches(profile, *sample, route.event, cacheline);
        return;
    }

    if (sample->flags & PCS_SAMPLE_HAS_WEIGHT)
        profile->events.list.items[route.event].weighted = true;
    struct pcs_cost cost =
        pcs_profile_cost(profile, sample->count, sample->period, pcs_sample_weight(sample));
    if (route.is_waits && !cacheline)
        pcs_profile_add_wait(profile, record, route);
    else
        pcs_loader_add_sample(loader, sample, route.event, cacheline, &cost);
}

static void add_loss(struct pcs_profile *profile, const struct pcs_lost *lost)
{
    profile->lost = pcs_saturating_add(profile->lost, pcs_lost_samples(lost));
    if (lost->reason == PCS_LOSS_THROTTLED)
        profile->throttled = pcs_saturating_add(profile->throttled, lost->count);
}

bool pcs_profile_add(struct pcs_profile *profile, const struct pcs_dict *dict,
                     const struct pcs_record *record, struct pcs_error *error)
{
    /* These two come between recordings too, with the time of the one that ended. */
    if (record->type != PCS_RECORD_PAUSE && record->type != PCS_RECORD_BEGIN)
        profile->now = PCS_MAX(profile->now, record->time);
    if (profile->survey)
        pcs_wait_survey_add(profile->survey, dict, record);
    switch (record->type) {
    case PCS_RECORD_SAMPLE:
        if (!check_branches(profile, dict, &record->sample, error))
            return false;
        add_sample(profile, dict, record);
        return profile->budget.cells == profile->present->cells.count ||
               pcs_budget_charge(&profile->budget, profile->present, &profile->options, error);
    case PCS_RECORD_HIT:
        if (profile->tracker)
            pcs_tracker_sample(profile->tracker, &profile->present->evidence,
                               &pcs_profile_loader(profile, dict)->other, record, PCS_SAMPLER_HIT);
        break;
    case PCS_RECORD_EVENT:
        return add_event(profile, dict, &record->event, error);
    case PCS_RECORD_INFO:
        add_info(profile, pcs_dict_string(dict, record->info.key),
                 pcs_dict_string(dict, record->info.value));
        break;
    case PCS_RECORD_NAME:
        pcs_loader_add_name(pcs_profile_loader(profile, dict), &record->name);
        break;
    case PCS_RECORD_MMAP2:
        if (profile->tracker)
            pcs_tracker_mmap(profile->tracker, &record->mmap2);
        break;
    case PCS_RECORD_EXIT:
        if (profile->tracker)
            pcs_tracker_exit(profile->tracker, &record->exit);
        break;
    case PCS_RECORD_INSTRUCTION:
        if (profile->options.annotate.is_made)
            pcs_listing_add(&profile->listing, dict, &record->instruction);
        break;
    case PCS_RECORD_LOST:
        add_loss(profile, &record->lost);
        break;
    case PCS_RECORD_GAP:
        pcs_profile_forget_waits(profile);
        profile->truncated |= record->gap.reason == PCS_DAMAGE_TRUNCATED;
        profile->damaged |= record->gap.reason != PCS_DAMAGE_TRUNCATED;
        break;
    case PCS_RECORD_BEGIN:
        begin_recording(profile);
        break;
    case PCS_RECORD_EPOCH:
        pcs_loader_close(&profile->loader);
        if (count_modules(profile->present) > 2 * PCS_MAX(profile->modules_kept, PCS_YOUNG_MODULES))
            renew_present(profile, (struct pcs_absorption){0});
        break;
    case PCS_RECORD_END:
        end_recording(profile);
        break;
    default:
        break;
    }
    return true;
}

void pcs_profile_merge(struct pcs_profile *profile, struct pcs_profile *later)
{
    end_recording(profile);
    end_recording(later);
    uint32_t *events = pcs_alloc((size_t)later->events.keys.count + 1, sizeof *events);
    for (uint32_t id = 1; id <= later->events.keys.count; id++)
        events[id] = pcs_profile_events_add(&profile->events, &later->events.list.items[id],
                                            profile->recordings);

    if (!profile->recordings) {
        swap_stores(&profile->past, &later->past);
    } else {
        struct pcs_absorption how = {.events = events, .first_recording = profile->recordings};
        pcs_store_absorb(profile->past, later->past, &how);
    }
    if (profile->findings.dict)
        pcs_wait_findings_merge(&profile->findings, &later->findings, profile->options.longest);
    profile->latest = PCS_MAX(profile->latest, later->latest);
    if (!profile->command && later->command)
        profile->command = pcs_strdup(later->command);
    pcs_listing_merge(&profile->listing, &later->listing);
    pcs_speeds_merge(&profile->speeds, &later->speeds, profile->recordings);
    pcs_processor_limits_merge(&profile->limits, later->limits);
    profile->recordings += later->recordings;
    profile->runs.all += later->runs.all;
    profile->runs.only_clock += later->runs.only_clock;
    profile->runs.only_off_cpu += later->runs.only_off_cpu;
    profile->runs_unstated |= later->runs_unstated;
    profile->lost = pcs_saturating_add(profile->lost, later->lost);
    profile->throttled = pcs_saturating_add(profile->throttled, later->throttled);
    profile->duration = pcs_saturating_add(profile->duration, later->duration);
    profile->unsampled = pcs_saturating_add(profile->unsampled, later->unsampled);
    profile->doubtful = pcs_saturating_add(profile->doubtful, later->doubtful);
    profile->by_ptrace |= later->by_ptrace;
    if (!profile->unsampled_cause)
        profile->unsampled_cause = later->unsampled_cause;
    profile->damaged |= later->damaged;
    profile->truncated |= later->truncated;
    profile->watched |= later->watched;
    free(events);
    pcs_profile_free(later);
}

void pcs_profile_fade(struct pcs_profile *profile, double factor)
{
    const struct pcs_absorption how = {
        .fades = true,
        .factor = factor,
        .least_samples = PCS_FADING_UNIT / 8,
    };
    renew(&profile->past, &how);
    renew_present(profile, how);
}

bool pcs_profile_check_event(const struct pcs_profile *profile, struct pcs_error *error)
{
    if (!pcs_profile_events_check(&profile->events, error))
        return false;
    const struct pcs_run_counts *runs = &profile->runs;
    uint32_t halves = runs->only_clock ? runs->only_clock : runs->only_off_cpu;
    if (!halves || !pcs_profile_events_want_wall(&profile->events))
        return true;
    return PCS_FAIL(error,
                    "%u of the %u recordings %s no %s event, so wall time would be too short; "
                    "record each with pcap-rec --off-cpu and pass it through pcap-inject",
                    halves, runs->all, halves == 1 ? "has" : "have",
                    runs->only_clock ? "off-cpu" : "clock");
}

struct pcs_store *pcs_profile_gather(const struct pcs_profile *profile)
{
    struct pcs_store *store = pcs_store_new(&profile->plan);
    pcs_store_absorb(store, profile->past, &(struct pcs_absorption){0});
    pcs_store_absorb(store, profile->present, &(struct pcs_absorption){0});
    return store;
}

#include "cpu_time.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "format/words.h"
#include "proc/proc.h"

/* The kernel splits user from system time by its own ticks, and tasks run on after their exit. */
#define LEAST_GAP (60 * PCS_MILLISECOND)
static const double least_percent = 10, least_user_percent = 25, least_doubtful_percent = 5;
enum {
    LEAST_DOUBTFUL_PERIODS = 10
};

/* A child that was there before is not recorded, so only the processes' own time counts. */
static bool read_processes(const struct pcs_target *target, struct rec_cpu_time *time)
{
    const uint64_t tick = PCS_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct pcs_buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < target->pid_count; i++) {
        struct pcs_proc_stat stat = {0};
        char *path = pcs_format("/proc/%u/stat", target->pids[i]); /* of all its threads */
        text.size = 0;
        ok =
            pcs_read_kernel_file(path, &text) && pcs_proc_parse_stat(pcs_buffer_text(&text), &stat);
        time->user += stat.user_ticks * tick;
        time->system += stat.system_ticks * tick;
        free(path);
    }
    pcs_buffer_free(&text);
    return ok;
}

static void on_round(void *context, struct pcs_capture *capture, enum pcs_round round, uint64_t now)
{
    (void)capture, (void)now;
    struct rec_cpu_meter *meter = context;
    struct rec_cpu_time after = {0};
    if (round == PCS_ROUND_FIRST)
        meter->has_begun = read_processes(meter->target, &meter->before);
    if (round == PCS_ROUND_LAST && meter->has_begun && read_processes(meter->target, &after))
        meter->used =
            (struct rec_cpu_time){after.user - PCS_MIN(after.user, meter->before.user),
                                  after.system - PCS_MIN(after.system, meter->before.system)};
}

void rec_cpu_meter_attach(struct rec_cpu_meter *meter, const struct pcs_target *target,
                          struct pcs_capture *capture)
{
    meter->target = target;
    if (target->kind == PCS_TARGET_TASKS && !target->cpus && pcs_proc_is_ours())
        pcs_capture_observe(capture,
                            (struct pcs_capture_observer){.context = meter, .round = on_round});
}

static const struct perf_event_attr *first_clock(const struct pcs_events *events)
{
    for (size_t i = 0; i < events->list.count; i++) {
        const struct pcs_live_event *event = &events->list.items[i];
        if (!event->perf.auxiliary && !event->counts_only && pcs_perf_is_clock(&event->perf.attr))
            return &event->perf.attr;
    }
    return NULL;
}

void rec_cpu_time_check(const struct pcs_cli *cli, const struct pcs_events *events,
                        struct pcs_ingest *ingest, struct rec_cpu_time used, bool has_let_go)
{
    const struct perf_event_attr *clock = first_clock(events);
    if (!clock || clock->exclude_user)
        return;
    const struct pcs_ingest_stats *stats = pcs_ingest_stats(ingest);
    const uint64_t period = pcs_perf_clock_period(clock);
    const uint64_t due = used.user + (clock->exclude_kernel ? 0 : used.system);
    const uint64_t known = stats->clock_time + stats->lost * period; /* loss has its own warning */
    const uint64_t gap = due - PCS_MIN(due, known);

    /* A task's first sample comes only after a whole period. */
    enum pcs_unsampled cause = geteuid() ? PCS_UNSAMPLED_EXEC : PCS_UNSAMPLED_UNKNOWN;
    if (stats->throttled)
        cause = PCS_UNSAMPLED_THROTTLED;
    else if (has_let_go)
        cause = PCS_UNSAMPLED_UNTRACED;
    else if (events->by_ptrace || stats->exits * period >= gap / 2)
        cause = PCS_UNSAMPLED_SHORT_TASKS;

    const double percent = pcs_percent(gap, used.user + used.system);
    const bool is_most_hidden = cause == PCS_UNSAMPLED_EXEC && percent > 50;
    if (gap < (is_most_hidden ? LEAST_GAP / 2 : LEAST_GAP) + 2 * period ||
        percent < (clock->exclude_kernel ? least_user_percent : least_percent))
        return;
    char *text = pcs_format("%" PRIu64, gap);
    if (cause != PCS_UNSAMPLED_UNKNOWN)
        pcs_ingest_add_info(ingest, PCS_INFO_UNSAMPLED_CAUSE, pcs_word(PCS_WORDS_UNSAMPLED, cause));
    pcs_ingest_add_info(ingest, PCS_INFO_UNSAMPLED_TIME, text);
    pcs_cli_warn(cli, "%.0f%% of the %.2f s of CPU time is in no sample; %s", pcs_percent(gap, due),
                 (double)due / PCS_SECOND, pcs_explain_unsampled(cause));
    free(text);
}

void rec_cpu_time_doubt(const struct pcs_cli *cli, const struct pcs_events *events,
                        struct pcs_ingest *ingest, uint64_t doubtful)
{
    if (doubtful < LEAST_DOUBTFUL_PERIODS * pcs_perf_clock_period(first_clock(events)) ||
        pcs_percent(doubtful, pcs_ingest_stats(ingest)->clock_time) < least_doubtful_percent)
        return;
    char *text = pcs_format("%" PRIu64, doubtful);
    pcs_ingest_add_info(ingest, PCS_INFO_DOUBTFUL_TIME, text);
    pcs_cli_warn(cli, "%.2f s of CPU time " PCS_DOUBTFUL_WHY, (double)doubtful / PCS_SECOND);
    free(text);
}

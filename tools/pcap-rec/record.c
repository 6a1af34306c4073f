#include "record.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "alloc.h"
#include "arch/registry.h"
#include "capture/capture.h"
#include "capture/cmdlines.h"
#include "capture/ptrace/sampler.h"
#include "capture/watch/breakpoints.h"
#include "capture/watch/watch.h"
#include "cli/output.h"
#include "command.h"
#include "cpu_time.h"
#include "elf/image.h"
#include "family.h"
#include "info.h"
#include "ingest/ingest.h"
#include "off_cpu.h"
#include "sampler.h"
#include "speed.h"
#include "summary.h"
#include "supervisor.h"

struct recorder {
    const struct pcs_cli *cli;
    const struct rec_options *options;
    struct pcs_notes notes;
    struct pcs_output *output;
    struct pcs_events events;
    struct pcs_error denial; /* of perf events, if ptrace stands in for them unasked */
    struct rec_off_cpu *off_cpu;
    struct pcs_cmdlines *cmdlines;
    struct pcs_watch *watch;
    struct rec_speedometer *speedometer;
    struct rec_alloc alloc;
    struct rec_command *command;
    uint32_t command_pid;
    struct rec_family *family; /* if the command is the target */
    struct pcs_target target;
    struct rec_cpu_meter meter;
    struct pcs_capture *capture;
    struct pcs_writer *writer;
    struct pcs_ingest *ingest;
};

static bool choose_events(struct recorder *recorder, struct pcs_error *error)
{
    const struct rec_options *options = recorder->options;
    recorder->events.options = options->sampling;
    recorder->events.options.per_cpu =
        recorder->target.kind == PCS_TARGET_MACHINE || recorder->target.kind == PCS_TARGET_ANYTHING;
    for (size_t i = 0; i < options->events.count; i++)
        if (!pcs_events_add(&recorder->events, options->events.items[i], error))
            return false;
    pcs_events_drop_repeats(&recorder->events, &recorder->notes);
    if (!rec_sampler_check(options, &recorder->target, &recorder->events, error))
        return false;
    if (options->mem && !pcs_events_add_memory(&recorder->events, error))
        return false;
    if (options->off_cpu && !(recorder->off_cpu = rec_off_cpu_new(
                                  &recorder->events, options->all_stacks, &recorder->notes, error)))
        return false;
    return rec_sampler_settle(options, &recorder->target, &recorder->events, &recorder->notes,
                              &recorder->denial, error);
}

/* With any other target, a command only says how long to record. */
static struct pcs_target choose_target(const struct rec_options *options,
                                       const uint32_t *command_pid)
{
    struct pcs_target target = {
        .pids = options->pids.items,
        .pid_count = options->pids.count,
        .tids = options->tids.items,
        .tid_count = options->tids.count,
        .subtrees = options->subtrees.items,
        .subtree_count = options->subtrees.count,
        .cgroup = options->cgroup,
        .cpus = pcs_cpus_count(&options->cpus) ? &options->cpus : NULL,
    };
    if (target.pid_count || target.tid_count || target.subtree_count)
        target.kind = PCS_TARGET_TASKS;
    else if (target.cgroup)
        target.kind = PCS_TARGET_CGROUP;
    else if (options->all_cpus || target.cpus)
        target.kind = PCS_TARGET_MACHINE;
    else if (options->command)
        target = (struct pcs_target){PCS_TARGET_COMMAND, .pids = command_pid, .pid_count = 1};
    return target;
}

/* Breakpoints follow a timer's addresses, and go unasked only into what the user has named. */
static bool watches_unasked(const struct recorder *recorder)
{
    /* A tracer that is killed with a breakpoint set takes the program with it. */
    if (recorder->events.by_ptrace &&
        (recorder->target.kind != PCS_TARGET_COMMAND || !pcs_ptrace_has_breakpoints()))
        return false;
    bool has_clock = false;
    for (size_t i = 0; i < recorder->events.list.count; i++)
        has_clock |= pcs_perf_is_clock(&recorder->events.list.items[i].perf.attr);
    return has_clock && !recorder->options->no_watch && !recorder->options->sampling.no_data &&
           recorder->target.kind != PCS_TARGET_MACHINE && pcs_arch_decodes(pcs_arch_host());
}

/* Does all that can fail before there is anything to write. */
static bool prepare(struct recorder *recorder, struct pcs_error *error)
{
    const struct rec_options *options = recorder->options;
    recorder->target = choose_target(options, &recorder->command_pid);
    recorder->output = pcs_output_open(recorder->cli, PCS_OUTPUT_BINARY, NULL, 0, error);
    if (!recorder->output || !choose_events(recorder, error))
        return false;

    if (options->alloc && !rec_alloc_open(&recorder->alloc, options, &recorder->notes, error))
        return false;

    sigset_t mask;
    rec_block_signals(options->command, &mask);
    if (options->command) {
        recorder->command =
            rec_command_fork(options->command, &mask, pcs_output_is_standard(recorder->output),
                             recorder->events.by_ptrace, error);
        if (!recorder->command)
            return false;
        recorder->command_pid = rec_command_pid(recorder->command);
    }
    recorder->capture = pcs_capture_open(&recorder->target, &recorder->events, options->ring_bytes,
                                         &recorder->notes, error);
    if (!recorder->capture) {
        rec_sampler_explain(&recorder->denial, error);
        return false;
    }
    rec_sampler_announce(&recorder->denial, &recorder->notes);
    rec_off_cpu_attach(recorder->off_cpu, recorder->capture);
    rec_cpu_meter_attach(&recorder->meter, &recorder->target, recorder->capture);
    if (recorder->target.kind == PCS_TARGET_COMMAND)
        recorder->family = rec_family_new(recorder->capture);
    /* Command lines can hold secrets, so other people's are kept only when asked for. */
    if (options->cmdline || (recorder->target.kind == PCS_TARGET_COMMAND && !options->no_cmdline))
        recorder->cmdlines = pcs_cmdlines_new(recorder->capture);
    if (options->watch || watches_unasked(recorder))
        recorder->watch = pcs_watch_new(recorder->capture, &recorder->events, options->watch);
    if (options->calibrate &&
        !(recorder->speedometer = rec_speedometer_new(recorder->capture, error)))
        return false;
    return pcs_capture_start(recorder->capture, error);
}

static void on_sighting(void *watch, const struct pcs_sighting *sighting)
{
    pcs_watch_see(watch, sighting);
}

static void on_stack(void *capture, const struct pcs_perf_record *record,
                     const struct pcs_stack_extent *extent)
{
    pcs_capture_report_stack(capture, record, extent);
}

static void begin_stream(struct recorder *recorder)
{
    recorder->writer =
        pcs_writer_new(pcs_output_sink(recorder->output), pcs_output_level(recorder->output));
    struct pcs_ingest_options options = {
        .source = PCS_INGEST_LIVE,
        .start = pcs_capture_start_time(recorder->capture),
        .no_data = recorder->options->sampling.no_data,
        .notes = recorder->notes,
        .on_stack = on_stack,
        .stack_context = recorder->capture,
        .heap = recorder->alloc.heap,
        .on_sighting = recorder->watch ? on_sighting : NULL,
        .context = recorder->watch,
    };
    recorder->ingest = pcs_ingest_new(recorder->writer, &options);
    rec_put_info(recorder->ingest, recorder->options);
    const bool by_ptrace = recorder->events.by_ptrace;
    pcs_ingest_add_info(recorder->ingest, PCS_INFO_SAMPLER,
                        by_ptrace ? PCS_SAMPLER_PTRACE : PCS_SAMPLER_PERF);
    if (recorder->watch && (by_ptrace || pcs_breakpoints_exist()))
        pcs_ingest_add_info(recorder->ingest, PCS_INFO_BREAKPOINTS,
                            recorder->options->watch ? "thorough" : "default");
    for (size_t i = 0; i < recorder->events.list.count; i++)
        pcs_ingest_add_event(recorder->ingest, &recorder->events.list.items[i].perf,
                             recorder->events.list.items[i].role);
}

/* Hits go into the stream in time order, among the capture's records. */
static bool put_hits(struct recorder *recorder, uint64_t until, struct pcs_error *error)
{
    uint32_t event;
    struct pcs_perf_record hit;
    while (recorder->watch && pcs_watch_next(recorder->watch, until, &event, &hit))
        if (!pcs_ingest_put(recorder->ingest, event, &hit, error))
            return false;
    return true;
}

static bool put_record(void *context, uint32_t event, const struct pcs_perf_record *record,
                       struct pcs_error *error)
{
    struct recorder *recorder = context;
    if (record->type == PERF_RECORD_LOST)
        rec_off_cpu_lost(recorder->off_cpu);
    return put_hits(recorder, record->time, error) &&
           pcs_ingest_put(recorder->ingest, event, record, error);
}

static bool put_synthesized(void *context, const struct pcs_perf_record *record,
                            struct pcs_error *error)
{
    struct recorder *recorder = context;
    return pcs_ingest_put_synthesized(recorder->ingest, record, error);
}

static bool put_lost(void *context, uint64_t time, struct pcs_lost lost, struct pcs_error *error)
{
    struct recorder *recorder = context;
    if (lost.reason != PCS_LOSS_OUTSIDE)
        rec_off_cpu_lost(recorder->off_cpu);
    return pcs_ingest_put_lost(recorder->ingest, time, lost, error);
}

static bool advance(void *context, uint64_t time, struct pcs_error *error)
{
    struct recorder *recorder = context;
    if (!put_hits(recorder, time, error) || !pcs_ingest_advance(recorder->ingest, time, error))
        return false;
    pcs_capture_set_patient(recorder->capture, pcs_ingest_can_wait(recorder->ingest));
    if (recorder->family)
        rec_family_advance(recorder->family, pcs_ingest_tasks(recorder->ingest), time);
    if (!recorder->watch)
        return true;
    bool was_partial = pcs_watch_is_partial(recorder->watch);
    pcs_watch_advance(recorder->watch, pcs_ingest_tasks(recorder->ingest), time);
    if (!was_partial && pcs_watch_is_partial(recorder->watch))
        pcs_ingest_add_info(recorder->ingest, PCS_INFO_BREAKPOINTS, PCS_BREAKPOINTS_PARTIAL);
    return true;
}

static bool deliver(void *context, struct pcs_error *error)
{
    struct recorder *recorder = context;
    begin_stream(recorder);
    struct pcs_capture_sink sink = {recorder, put_record, put_synthesized, put_lost, advance};
    return pcs_capture_deliver(recorder->capture, &sink, error);
}

static void check_for_gaps(struct recorder *recorder)
{
    struct rec_cpu_time used = recorder->meter.used;
    if (recorder->target.kind == PCS_TARGET_COMMAND &&
        !rec_command_cpu_time(recorder->command, &used))
        return;
    if (recorder->family)
        rec_family_report(pcs_ingest_tasks(recorder->ingest), &recorder->notes);
    const struct pcs_ptrace_sampler *ptrace = pcs_capture_ptrace(recorder->capture);
    rec_cpu_time_check(recorder->cli, &recorder->events, recorder->ingest, used,
                       ptrace && pcs_ptrace_has_let_go(ptrace));
}

static void warn(void *cli, const char *message)
{
    pcs_cli_warn(cli, "%s", message);
}

static bool finish(void *context, struct pcs_error *error)
{
    struct recorder *recorder = context;
    const struct pcs_ptrace_sampler *ptrace = pcs_capture_ptrace(recorder->capture);
    if (ptrace) {
        pcs_ptrace_report(ptrace, &(struct pcs_notes){warn, (void *)recorder->cli});
        rec_cpu_time_doubt(recorder->cli, &recorder->events, recorder->ingest,
                           pcs_ptrace_doubtful_time(ptrace));
    }
    check_for_gaps(recorder);
    if (recorder->speedometer)
        rec_speedometer_report(recorder->speedometer, recorder->ingest, &recorder->notes);
    rec_off_cpu_report(recorder->off_cpu, &recorder->notes);
    rec_alloc_report(&recorder->alloc, pcs_ingest_stats(recorder->ingest), &recorder->notes);
    if (recorder->watch)
        pcs_watch_report(recorder->watch, &recorder->notes);
    uint64_t end = pcs_capture_end_time(recorder->capture);
    return put_hits(recorder, end, error) && pcs_ingest_finish(recorder->ingest, end, error) &&
           pcs_output_finish(recorder->output, error);
}

/* `*status` is left alone unless it is the command's to give. */
static bool run(struct recorder *recorder, int *status, struct pcs_error *error)
{
    if (!prepare(recorder, error))
        return false;
    if (recorder->command && !rec_command_release(recorder->command, error)) {
        *status = rec_command_status(recorder->command);
        return false;
    }
    struct rec_supervised job = {.capture = recorder->capture,
                                 .command = recorder->command,
                                 .family = recorder->family,
                                 .duration = recorder->options->duration,
                                 .deliver = deliver,
                                 .finish = finish,
                                 .context = recorder};
    int command_status;
    if (!rec_supervise(&job, &command_status, error))
        return false;
    *status = command_status;
    return true;
}

int rec_record(const struct pcs_cli *cli, const struct rec_options *options)
{
#ifdef M_TRIM_THRESHOLD
    /* Each round frees its stacks together. Trimming the heap would only fault them in again. */
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
    pcs_elf_survive_truncation();

    struct recorder recorder = {.cli = cli, .options = options, .notes = pcs_cli_notes(cli)};
    struct pcs_error error;
    int status = cli->trouble;
    if (run(&recorder, &status, &error))
        rec_summarize(cli, pcs_ingest_stats(recorder.ingest), pcs_writer_size(recorder.writer),
                      true);
    else if (error.errnum != EPIPE) /* the reader has had enough */
        pcs_cli_error(cli, "%s", error.message);

    rec_command_free(recorder.command);
    rec_family_free(recorder.family);
    pcs_capture_free(recorder.capture);
    rec_off_cpu_free(recorder.off_cpu);
    rec_speedometer_free(recorder.speedometer);
    pcs_cmdlines_free(recorder.cmdlines);
    pcs_watch_free(recorder.watch);
    pcs_ingest_free(recorder.ingest);
    rec_alloc_close(&recorder.alloc);
    pcs_writer_free(recorder.writer);
    pcs_output_free(recorder.output);
    pcs_events_free(&recorder.events);
    return status;
}

/* Completes the events' attrs from the options: how often to sample, and what a sample holds. */
#include <inttypes.h>

#include "arch/registry.h"
#include "base/clock.h"
#include "capture/cpus.h"
#include "capture/events/parts.h"
#include "proc/proc.h"

enum {
    DEFAULT_FREQUENCY = 999,
    MOST_TRACED_FREQUENCY = 5000,
    DEFAULT_STACK_BYTES = 32768,
    MOST_BREAKPOINTS = 16,  /* of any processor */
    SHORTEST_TIMER = 10000, /* nanoseconds; the kernel rounds up, but reports what was asked */
};

static void choose_rate(const struct pcs_event_options *options, struct perf_event_attr *attr)
{
    bool every_hit = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
    if (attr->sample_period)
        return;
    attr->freq = !options->period && (options->frequency || !every_hit);
    if (attr->freq)
        attr->sample_freq = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    else
        attr->sample_period = options->period ? options->period : 1;
}

static void limit_rate(struct pcs_live_event *event, const struct pcs_notes *notes)
{
    struct perf_event_attr *attr = &event->perf.attr;
    if (attr->freq) {
        uint64_t most = (uint64_t)pcs_event_setting("perf_event_max_sample_rate", INT32_MAX);
        if (pcs_perf_is_clock(attr))
            most = PCS_MIN(most, PCS_SECOND / SHORTEST_TIMER);
        if (attr->sample_freq <= most)
            return;
        attr->sample_freq = most;
        pcs_note(notes,
                 "sampling %s at %" PRIu64 " Hz, the most that the kernel allows "
                 "(kernel.perf_event_max_sample_rate)",
                 event->perf.name, most);
    } else if (pcs_perf_is_clock(attr) && attr->sample_period < SHORTEST_TIMER) {
        attr->sample_period = SHORTEST_TIMER;
        pcs_note(notes, "sampling %s every %d ns, the kernel's shortest timer", event->perf.name,
                 SHORTEST_TIMER);
    }
}

/* A traced sample weighs the CPU time since the last, so there is none within a step of that. */
static void limit_traced_rate(struct pcs_live_event *event, const struct pcs_notes *notes)
{
    struct perf_event_attr *attr = &event->perf.attr;
    const uint64_t steps = PCS_SECOND / pcs_proc_cpu_time_step();
    const uint64_t most = PCS_MIN(steps, (uint64_t)MOST_TRACED_FREQUENCY);
    if (pcs_perf_clock_period(attr) >= PCS_SECOND / most)
        return;
    attr->freq = true;
    attr->sample_freq = most;
    pcs_note(notes, "sampling %s at %" PRIu64 " Hz, %s", event->perf.name, most,
             most == steps ? "since this kernel counts CPU time no more finely"
                           : "the most that ptrace is good for");
}

static void ask_for_registers(struct perf_event_attr *attr)
{
    attr->sample_regs_user = pcs_arch_register_mask(pcs_arch_host(), false);
    attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
}

static void ask_for_call_graph(struct pcs_live_event *event)
{
    struct perf_event_attr *attr = &event->perf.attr;
    if (event->call_graph == PCS_CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    /* Without this, an unprivileged user is refused even with exclude_kernel. */
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    if (event->call_graph == PCS_CALL_GRAPH_LBR) {
        /* The LBR has only calls. The chain says where a thread in the kernel left user code. */
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
    } else if (event->call_graph == PCS_CALL_GRAPH_DWARF && pcs_arch_host()) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = event->stack_bytes ? event->stack_bytes : DEFAULT_STACK_BYTES;
        ask_for_registers(attr);
    } else if (pcs_arch_host() && pcs_arch_host()->link) {
        ask_for_registers(attr); /* only they have the caller of a function without a frame */
    }
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* An imprecise hardware event gets nothing: its ip may be far from the access. */
static void ask_for_data(struct pcs_live_event *event)
{
    struct perf_event_attr *attr = &event->perf.attr;
    bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
    bool precise = attr->precise_ip || event->most_precise || event->perf.precise;
    if (pcs_perf_is_clock(attr) || breakpoint)
        ask_for_registers(attr);
    if (is_page_fault(attr) || breakpoint || (precise && !pcs_event_is_software(attr)))
        attr->sample_type |= PERF_SAMPLE_ADDR;
    if (event->memory)
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
}

static void lay_out(const struct pcs_events *events, struct pcs_live_event *event,
                    const struct pcs_notes *notes)
{
    const struct pcs_event_options *options = &events->options;
    struct perf_event_attr *attr = &event->perf.attr;
    attr->sample_id_all = true;
    attr->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                         PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    if (event->counts_only)
        return;
    choose_rate(options, attr);
    (events->by_ptrace ? limit_traced_rate : limit_rate)(event, notes);
    /* Given PERIOD, a software event ignores its fixed period and samples every hit. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (pcs_event_is_software(attr) && event->call_graph == PCS_CALL_GRAPH_LBR)
        event->call_graph = PCS_CALL_GRAPH_DWARF;
    ask_for_call_graph(event);
    if (!options->no_data)
        ask_for_data(event);
    if (options->branches && !pcs_event_is_software(attr)) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    }
}

static void read_caps(struct pcs_events *events, struct pcs_live_event *event)
{
    struct pcs_sysfs sysfs = pcs_events_sysfs(events);
    const char *pmu = event->pmu ? event->pmu : "cpu";
    struct pcs_name_list names = pcs_pmu_entries(sysfs, pmu, "caps");
    for (size_t i = 0; i < names.count; i++)
        pcs_pmu_caps_add(&event->perf.caps, names.items[i],
                         pcs_pmu_entry(sysfs, pmu, "caps", names.items[i]));
}

static bool uses_branches(const struct pcs_event_options *options)
{
    return options->branches || options->call_graph == PCS_CALL_GRAPH_LBR;
}

static bool add_default(struct pcs_events *events, struct pcs_error *error)
{
    for (size_t i = 0; i < events->list.count; i++) {
        if (!events->list.items[i].perf.auxiliary)
            return true;
    }
    return pcs_events_add(events, uses_branches(&events->options) ? "cycles" : "cpu-clock", error);
}

/* Only the PMU records branches, so they need one, and an event that it counts. */
static bool check_branches(struct pcs_events *events, struct pcs_error *error)
{
    bool records = events->options.branches, stacks = false, hardware = false;
    for (size_t i = 0; i < events->list.count; i++) {
        stacks |= events->list.items[i].call_graph == PCS_CALL_GRAPH_LBR;
        hardware |= !pcs_event_is_software(&events->list.items[i].perf.attr);
    }
    const char *option = stacks ? "--call-graph=lbr" : "-b";
    if (!records && !stacks)
        return true;
    if (records && stacks)
        return PCS_FAIL(error, "-b and --call-graph=lbr both need the CPU's one branch buffer; "
                               "use -b with --call-graph=dwarf or fp");
    if (!pcs_pmu_core_names(pcs_events_sysfs(events)).count)
        return PCS_FAIL(error, "%s needs the CPU's branch records (LBR), and " PCS_NO_PMU "; %s",
                        option, stacks ? PCS_INSTEAD_OF_LBR : PCS_INSTEAD_OF_BRANCHES);
    return hardware ||
           PCS_FAIL(error, "%s works only with a hardware event; use -e cycles", option);
}

/* Each is tried alone, which would not show that they are too many. */
static bool check_breakpoints(const struct pcs_events *events, struct pcs_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < events->list.count; i++)
        count += events->list.items[i].perf.attr.type == PERF_TYPE_BREAKPOINT;
    size_t most_breakpoints = pcs_arch_host() ? pcs_arch_host()->breakpoints : MOST_BREAKPOINTS;
    return count <= most_breakpoints ||
           PCS_FAIL(error, "the CPU has room for %zu breakpoints, not %zu", most_breakpoints,
                    count);
}

static bool is_repeat(const struct pcs_live_event *a, const struct pcs_live_event *b)
{
    return strcmp(a->perf.name, b->perf.name) == 0 && !a->counts_only && !b->counts_only &&
           memcmp(&a->perf.attr, &b->perf.attr, sizeof a->perf.attr) == 0;
}

/* A group's leader that goes leaves its place to the next. */
void pcs_events_drop_repeats(struct pcs_events *events, const struct pcs_notes *notes)
{
    struct pcs_live_event *list = events->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < events->list.count; i++) {
        size_t first = 0;
        while (first < kept && !is_repeat(&list[first], &list[i]))
            first++;
        if (first == kept) {
            list[kept++] = list[i];
            continue;
        }
        pcs_note(notes, "%s is named twice, and recorded once", list[i].perf.name);
        if (!list[i].follows && i + 1 < events->list.count)
            list[i + 1].follows = false;
    }
    events->list.count = kept;
}

bool pcs_events_settle(struct pcs_events *events, const struct pcs_notes *notes,
                       struct pcs_error *error)
{
    if (!add_default(events, error) || !check_branches(events, error) ||
        !check_breakpoints(events, error))
        return false;
    bool kernel_dropped = false;
    for (size_t i = 0; i < events->list.count; i++) {
        struct pcs_live_event *event = &events->list.items[i];
        lay_out(events, event, notes);
        event->perf.attr.exclude_callchain_kernel |= events->by_ptrace;
        if (!pcs_event_is_software(&event->perf.attr))
            read_caps(events, event);
        if (!events->by_ptrace && !pcs_event_negotiate(events, i, error))
            return false;
        kernel_dropped |= event->perf.attr.exclude_kernel && !event->level_given;
    }
    if (kernel_dropped)
        pcs_note(notes, "sampling user code only; the kernel's needs root, CAP_PERFMON or "
                        "kernel.perf_event_paranoid=1");
    return true;
}

void pcs_events_reach_tracefs(struct pcs_events *events)
{
    events->host.tracefs = pcs_tracefs_mount(pcs_events_sysfs(events));
}

uint32_t pcs_events_register(struct pcs_events *events, struct pcs_perf_event perf, uint32_t role)
{
    perf.auxiliary = true;
    PCS_VEC_PUSH(&events->list,
                 (struct pcs_live_event){.perf = perf, .is_pushed = true, .role = role});
    return (uint32_t)events->list.count - 1;
}

bool pcs_event_runs_on(const struct pcs_live_event *event, int cpu)
{
    struct pcs_cpus cpus = {0};
    struct pcs_error none;
    if (event->is_pushed)
        return false;
    return !event->cpus || (pcs_cpus_parse(&cpus, event->cpus, &none) && pcs_cpus_has(&cpus, cpu));
}

void pcs_events_free(struct pcs_events *events)
{
    PCS_VEC_FREE(&events->list);
    pcs_arena_free(&events->arena);
}

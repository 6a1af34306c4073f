/* The tables of generic events, read in both directions. */
#include "perfabi/names.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <strings.h>

enum {
    SPELLINGS = 4
};

/* The usual spelling comes first. Tables are indexed by the kernel's numbers. */
typedef const char *const spellings[SPELLINGS];

static spellings software[] = {
    {"cpu-clock"},
    {"task-clock"},
    {"page-faults", "faults"},
    {"context-switches", "cs"},
    {"cpu-migrations", "migrations"},
    {"minor-faults"},
    {"major-faults"},
    {"alignment-faults"},
    {"emulation-faults"},
    {"dummy"},
    {"bpf-output"},
    {"cgroup-switches"},
};

static spellings hardware[] = {
    {"cycles", "cpu-cycles"},
    {"instructions"},
    {"cache-references"},
    {"cache-misses"},
    {"branches", "branch-instructions"},
    {"branch-misses"},
    {"bus-cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend"},
    {"stalled-cycles-backend", "idle-cycles-backend"},
    {"ref-cycles"},
};

static spellings caches[] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};

/* The plural stands alone ("LLC-loads"), and the singular before "-misses". */
static spellings operations[] = {
    {"loads", "load", "read"},
    {"stores", "store", "write"},
    {"prefetches", "prefetch", "speculative-read", "speculative-load"},
};

static spellings results[] = {
    {"refs", "Reference", "ops", "access"},
    {"misses", "miss"},
};

/* The row with a spelling that `*text` begins with, as whole words, which are then skipped. */
static bool take(const char **text, const spellings *table, size_t rows, uint64_t *row)
{
    for (size_t i = 0; i < rows * SPELLINGS; i++) {
        const char *word = table[i / SPELLINGS][i % SPELLINGS];
        size_t length = word ? strlen(word) : 0;
        if (!word || strncasecmp(*text, word, length) != 0)
            continue;
        const char *rest = *text + length;
        if (!*rest || (rest[0] == '-' && rest[1])) {
            *text = *rest ? rest + 1 : rest;
            *row = i / SPELLINGS;
            return true;
        }
    }
    return false;
}

static bool is_all_of(const char *text, const spellings *table, size_t rows, uint64_t *row)
{
    return take(&text, table, rows, row) && !*text;
}

static bool cache_event_named(const char *name, uint64_t *config)
{
    uint64_t cache, operation = 0, result = 0;
    if (!take(&name, caches, PCS_COUNT(caches), &cache))
        return false;
    take(&name, operations, PCS_COUNT(operations), &operation);
    take(&name, results, PCS_COUNT(results), &result);
    *config = cache | operation << 8 | result << 16;
    return !*name;
}

bool pcs_generic_event_named(const char *name, struct pcs_generic_event *event)
{
    if (is_all_of(name, software, PCS_COUNT(software), &event->config))
        event->type = PERF_TYPE_SOFTWARE;
    else if (is_all_of(name, hardware, PCS_COUNT(hardware), &event->config))
        event->type = PERF_TYPE_HARDWARE;
    else if (cache_event_named(name, &event->config))
        event->type = PERF_TYPE_HW_CACHE;
    else
        return false;
    return true;
}

bool pcs_generic_event_at(size_t index, struct pcs_generic_event *event)
{
    if (index < PCS_COUNT(software)) {
        *event = (struct pcs_generic_event){PERF_TYPE_SOFTWARE, index};
        return true;
    }
    index -= PCS_COUNT(software);
    if (index < PCS_COUNT(hardware)) {
        *event = (struct pcs_generic_event){PERF_TYPE_HARDWARE, index};
        return true;
    }
    index -= PCS_COUNT(hardware);
    uint64_t result = index % PCS_COUNT(results);
    uint64_t operation = index / PCS_COUNT(results) % PCS_COUNT(operations);
    uint64_t cache = index / PCS_COUNT(results) / PCS_COUNT(operations);
    *event = (struct pcs_generic_event){PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16};
    return cache < PCS_COUNT(caches);
}

static bool name_cache_event(uint32_t config, struct pcs_buffer *out)
{
    uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (cache >= PCS_COUNT(caches) || operation >= PCS_COUNT(operations) ||
        result >= PCS_COUNT(results))
        return false;
    pcs_buffer_printf(out, "%s-%s%s", caches[cache][0], operations[operation][result],
                      result ? "-misses" : "");
    return true;
}

bool pcs_generic_event_name(struct pcs_generic_event event, struct pcs_buffer *out)
{
    uint32_t config = (uint32_t)event.config;
    if (event.type == PERF_TYPE_SOFTWARE && event.config < PCS_COUNT(software))
        pcs_buffer_string(out, software[config][0]);
    else if (event.type == PERF_TYPE_HARDWARE && config < PCS_COUNT(hardware))
        pcs_buffer_string(out, hardware[config][0]);
    else
        return event.type == PERF_TYPE_HW_CACHE && name_cache_event(config, out);
    return true;
}

/* Appends `separator` and the modifiers, if there are any. */
static void name_modifiers(const struct perf_event_attr *attr, const char *separator,
                           struct pcs_buffer *out)
{
    bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    /* perf leaves out guests by itself when given a level or a precision. */
    bool implied = levels || attr->precise_ip;
    bool hosts = attr->exclude_host || attr->exclude_guest == implied;
    if (!implied && !hosts)
        return;
    pcs_buffer_printf(
        out, "%s%s%s%s%.*s%s%s", separator, levels && !attr->exclude_kernel ? "k" : "",
        levels && !attr->exclude_user ? "u" : "", levels && !attr->exclude_hv ? "h" : "",
        (int)attr->precise_ip, "ppp", hosts && !attr->exclude_host ? "H" : "",
        hosts && !attr->exclude_guest ? "G" : "");
}

void pcs_perf_event_name(const struct perf_event_attr *attr, const char *pmu,
                         struct pcs_buffer *out)
{
    uint64_t config = attr->config;
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    bool wrapped = pmu && (generic ? config >> PCS_PERF_PMU_SHIFT : attr->type >= PERF_TYPE_MAX);
    if (wrapped)
        pcs_buffer_printf(out, "%s/", pmu);
    if (attr->type == PERF_TYPE_BREAKPOINT) {
        pcs_buffer_printf(out, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
                          attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                          attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
                          attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    } else if (!pcs_generic_event_name((struct pcs_generic_event){attr->type, config}, out)) {
        if (attr->type == PERF_TYPE_RAW)
            pcs_buffer_printf(out, "r%" PRIx64, config);
        else if (wrapped)
            pcs_buffer_printf(out, "config=0x%" PRIx64, config);
        else
            pcs_buffer_printf(out, "%" PRIu32 ":0x%" PRIx64, attr->type, config);
    }
    if (wrapped)
        pcs_buffer_byte(out, '/');
    name_modifiers(attr, wrapped ? "" : ":", out);
}

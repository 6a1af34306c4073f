/* perf's loss summaries and BPF off-CPU samples, and simpleperf's Java frames. */
#include "perfdata/quirks.h"

#include <sys/mman.h>

enum {
    MISC_LOST_TO_FILTER = 1 << 15, /* dropped on purpose, by perf record --filter */
    SOFTWARE_BPF_OUTPUT = 10,
    PROT_JIT_SYMBOLS = 0x4000,
};

/* perf record --off-cpu appends its totals as samples with times from here up. */
static const uint64_t first_made_up_time = UINT64_MAX << 32;

static bool is_off_cpu(const struct pcs_perf_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == SOFTWARE_BPF_OUTPUT &&
           event->name && strcmp(event->name, "offcpu-time") == 0;
}

void pcs_quirks_see_event(struct pcs_quirks *quirks, const struct pcs_perf_event *event)
{
    quirks->off_cpu_totals |= is_off_cpu(event);
}

/* Newer versions of perf put the wait in the raw bytes: thread, length and user callchain. */
static void unwrap_wait(struct pcs_perf_record *record)
{
    struct pcs_perf_sample *sample = &record->sample;
    struct pcs_cursor in = pcs_cursor_of(sample->raw, sample->raw_size);
    uint32_t pid = pcs_cursor_u32(&in), tid = pcs_cursor_u32(&in);
    uint64_t length = pcs_cursor_u64(&in), depth = pcs_cursor_u64(&in);
    if (in.overrun || depth > in.left / sizeof(uint64_t))
        return;
    record->pid = pid;
    record->tid = tid;
    record->misc = PERF_RECORD_MISC_USER;
    sample->period = length;
    sample->callchain = (struct pcs_perf_words){in.at, depth};
    sample->ip = depth > 1 ? pcs_perf_word(sample->callchain, 1) : 0;
    sample->fields |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
}

/* simpleperf's callchains pass through Java methods, which lie in mappings that cannot execute. */
static void mark_bytecode(struct pcs_perf_mmap *mmap)
{
    static const char *const suffixes[] = {".jar", ".dex", ".vdex", ".apk"};
    const char *suffix = strrchr(mmap->path, '.');
    bool code = mmap->prot & PROT_JIT_SYMBOLS;
    for (size_t i = 0; suffix && i < PCS_COUNT(suffixes); i++)
        code |= strcmp(suffix, suffixes[i]) == 0;
    mmap->prot |= code ? PROT_EXEC : 0;
}

/*
 * When it stops, perf asks each event how many samples it lost and writes the answers with no time.
 * They repeat what LOST records have told, so only the excess is passed on, at the end.
 */
static bool keep_lost_samples(struct pcs_quirks *quirks, const struct perf_event_attr *attr,
                              const struct pcs_perf_record *record)
{
    if (record->misc & MISC_LOST_TO_FILTER)
        return false;
    if (record->time || !(attr->read_format & PCS_PERF_FORMAT_LOST))
        return true;
    quirks->lost_in_total += record->lost;
    return false;
}

bool pcs_quirks_mend(struct pcs_quirks *quirks, const struct pcs_catalog *catalog, uint32_t event,
                     struct pcs_perf_record *record)
{
    if (record->time >= first_made_up_time)
        record->time = 0;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (quirks->off_cpu_totals && is_off_cpu(&catalog->events.items[event]))
            unwrap_wait(record);
        return true;
    case PERF_RECORD_EXIT:
        return !quirks->off_cpu_totals; /* the totals need the thread's name and mappings */
    case PERF_RECORD_MMAP2:
        if (catalog->origin.by_simpleperf)
            mark_bytecode(&record->mmap);
        return true;
    case PERF_RECORD_LOST:
        quirks->lost_in_passing += record->lost;
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        return keep_lost_samples(quirks, &catalog->events.items[event].attr, record);
    default:
        return true;
    }
}

bool pcs_quirks_untold_loss(const struct pcs_quirks *quirks, struct pcs_perf_record *record)
{
    *record = (struct pcs_perf_record){
        .type = PERF_RECORD_LOST_SAMPLES,
        .pid = PCS_PERF_NONE,
        .tid = PCS_PERF_NONE,
        .cpu = PCS_PERF_NONE,
        .lost = quirks->lost_in_total - quirks->lost_in_passing,
    };
    return quirks->lost_in_total > quirks->lost_in_passing;
}

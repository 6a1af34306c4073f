/* Names hardware traces and unknown records. */
#include "perfdata/skipped.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfabi/record.h"
#include "perfdata/layout.h"

static bool is_tool_record(uint32_t type)
{
    return (type >= PCS_TOOL_FIRST && type <= PCS_TOOL_LAST_KNOWN) ||
           (type >= PCS_SIMPLEPERF_FIRST && type <= PCS_SIMPLEPERF_LAST_KNOWN);
}

bool pcs_skipped_sift(struct pcs_skipped *skipped, struct pcs_raw_record record)
{
    uint32_t type = pcs_perf_header(record.bytes).type;
    if (type >= PERF_RECORD_MMAP && type <= PCS_PERF_RECORD_CALLCHAIN_DEFERRED)
        return true;
    struct pcs_cursor body = pcs_cursor_of(record.bytes, record.size);
    pcs_cursor_bytes(&body, sizeof(struct perf_event_header));
    if (type == PCS_TOOL_AUXTRACE_INFO) {
        skipped->trace_kind = pcs_cursor_u32(&body);
    } else if (type == PCS_TOOL_AUXTRACE) {
        skipped->trace_bytes += pcs_cursor_u64(&body);
    } else if (type == PCS_TOOL_STAT) {
        skipped->counts = true;
    } else if (!is_tool_record(type)) {
        skipped->unknown_records++;
        skipped->unknown_type = type;
    }
    return false;
}

void pcs_skipped_tell(const struct pcs_skipped *skipped, const struct pcs_notes *notes)
{
    static const char *const traces[] = {
        "hardware", "Intel PT",    "Intel BTS",     "Arm CoreSight",
        "Arm SPE",  "s390 CPU-MF", "HiSilicon PTT",
    };
    if (skipped->trace_bytes || skipped->trace_kind)
        pcs_note(notes,
                 "skipped %" PRIu64 " bytes of %s trace (AUX data); to make samples of it, "
                 "run 'perf inject --itrace' first",
                 skipped->trace_bytes,
                 traces[skipped->trace_kind < PCS_COUNT(traces) ? skipped->trace_kind : 0]);
    if (skipped->unknown_records)
        pcs_note(notes, "skipped %" PRIu64 " record%s of an unknown type, such as %" PRIu32,
                 skipped->unknown_records, pcs_plural(skipped->unknown_records),
                 skipped->unknown_type);
    if (skipped->counts)
        pcs_note(notes,
                 "skipped the counts of 'perf stat record'; read them with 'perf stat report'");
}

/*
 * perf writes one ring after another, and marks the end of each round. Where there are no such
 * marks, the sorter holds as much as it may.
 */
#include "perfdata/sequence.h"

#include "perfdata/layout.h"

enum {
    BATCH = 64
}; /* records from one part before choosing again */

static void add_damage(struct pcs_sequence *sequence, const struct pcs_perfdata_part *part,
                       struct pcs_gap gap, struct pcs_error *error)
{
    if (part->name)
        pcs_error_prefix(error, "%s", part->name);
    pcs_perfdata_files_add_damage(sequence->files, gap, error->message);
}

static void take_tool_record(struct pcs_sequence *sequence, const struct pcs_perfdata_part *part,
                             struct pcs_raw_record record)
{
    struct pcs_error error;
    if (pcs_perf_header(record.bytes).type == PCS_TOOL_FINISHED_ROUND) {
        /* One part's rounds say nothing of another's. */
        if (!part->name && sequence->files->parts.count == 1)
            pcs_order_end_round(sequence->order);
    } else if (!pcs_catalog_read_record(sequence->files->catalog, record.bytes, record.size,
                                        &error) &&
               !sequence->malformed) {
        struct pcs_gap gap = {.offset = pcs_splitter_position(part->splitter).offset,
                              .bytes = record.size,
                              .reason = PCS_DAMAGE_CORRUPT};
        pcs_error_prefix(&error, "it is damaged");
        add_damage(sequence, part, gap, &error);
        sequence->malformed = true;
    }
}

/* 0 makes a record ready at once. */
static uint64_t sorting_time(const struct perf_event_attr *attr, struct pcs_raw_record record)
{
    /* Unless samples and task records both have times, only the file's order relates them. */
    if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    struct pcs_perf_record decoded;
    uint64_t time = 0;
    if (pcs_perf_header(record.bytes).type == PERF_RECORD_SAMPLE)
        time = pcs_perf_peek_time(attr, record.bytes, record.size);
    else if (pcs_perf_decode(attr, record.bytes, record.size, &decoded))
        time = decoded.time;
    return time == UINT64_MAX ? 0 : time;
}

static void take_kernel_record(struct pcs_sequence *sequence, struct pcs_perfdata_part *part,
                               struct pcs_raw_record record)
{
    const struct pcs_catalog *catalog = sequence->files->catalog;
    uint32_t event;
    uint64_t time = part->time;
    if (pcs_catalog_event_of(catalog, record.bytes, record.size, &event))
        time = sorting_time(&catalog->events.items[event].attr, record);
    else
        event = PCS_NO_EVENT;
    pcs_order_add(sequence->order, time, event, record.bytes, record.size);
    part->time = time ? time : part->time;
    sequence->kernel_bytes += record.size;
    sequence->sampled |= pcs_perf_header(record.bytes).type == PERF_RECORD_SAMPLE;
}

/* False once the part has ended, and is gone. */
static bool read_record(struct pcs_sequence *sequence, struct pcs_perfdata_part *part)
{
    struct pcs_perfdata_files *files = sequence->files;
    struct pcs_raw_record record;
    struct pcs_error error;
    enum pcs_next next = pcs_splitter_next(part->splitter, &record, &error);
    if (next == PCS_NEXT_ITEM) {
        if (pcs_skipped_sift(&sequence->skipped, record))
            take_kernel_record(sequence, part, record);
        else
            take_tool_record(sequence, part, record);
        return true;
    }
    if (next == PCS_NEXT_FAILED)
        add_damage(sequence, part, pcs_splitter_position(part->splitter), &error);
    pcs_splitter_free(part->splitter);
    *part = files->parts.items[--files->parts.count];
    if (!files->parts.count)
        pcs_order_release(sequence->order, UINT64_MAX);
    return false;
}

void pcs_sequence_start(struct pcs_sequence *sequence)
{
    enum {
        ENOUGH_BYTES = 4 << 20
    };
    struct pcs_perfdata_files *files = sequence->files;
    for (bool more = files->parts.count;
         more && !sequence->sampled && sequence->kernel_bytes < ENOUGH_BYTES;)
        more = read_record(sequence, &files->parts.items[0]);

    /* perf writes whole rings, of any size. A cut file does not say who wrote it. */
    const struct pcs_perfdata_origin *origin = &files->catalog->origin;
    if ((origin->producer && !origin->by_simpleperf) || files->damage.count)
        pcs_order_expect_disorder(sequence->order);
}

static struct pcs_perfdata_part *part_furthest_behind(const struct pcs_perfdata_files *files)
{
    struct pcs_perfdata_part *behind = &files->parts.items[0];
    for (size_t i = 1; i < files->parts.count; i++) {
        if (files->parts.items[i].time < behind->time)
            behind = &files->parts.items[i];
    }
    return behind;
}

bool pcs_sequence_next(struct pcs_sequence *sequence, struct pcs_order_item *item)
{
    while (!pcs_order_next(sequence->order, item)) {
        if (!sequence->files->parts.count)
            return false;
        struct pcs_perfdata_part *part = part_furthest_behind(sequence->files);
        for (int i = 0; i < BATCH && read_record(sequence, part); i++)
            continue;
    }
    return true;
}

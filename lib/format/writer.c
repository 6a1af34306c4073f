#include "format/writer.h"

#include "base/clock.h"
#include "format/batch.h"
#include "format/copier.h"

enum {
    /* Definitions go ahead in blocks of their own once they pass these sizes. */
    DEFINITION_ROWS = 1 << 16,
    DEFINITION_BYTES = 1 << 20,

    /* A recording's first blocks are small and double, so that a cut leaves part of a short one. */
    FIRST_BLOCK_RECORDS = 512,
    EARLY_RECORDS = 2048,

    /*
     * When an epoch should end. These lie far below the format's limits, since pcap-sym adds to
     * each epoch. Threads come and go, so they have a low bound of their own; the records that must
     * pass first keep one very long ancestry from ending every epoch at once.
     */
    EPOCH_SECONDS = 120,
    EPOCH_ENTRIES = 1 << 20,
    EPOCH_TEXT_BYTES = 16 << 20,
    EPOCH_THREADS = 1 << 13,
    EPOCH_LEAST_RECORDS = 1 << 14,
};

struct pcs_writer {
    struct pcs_sink sink;
    int level;
    uint64_t size;
    bool failed;
    struct pcs_error failure;

    struct pcs_dict *dict;
    uint32_t written[PCS_KIND_COUNT]; /* the first id that no block holds yet */
    struct pcs_batch batch;
    struct pcs_payload payload;
    struct pcs_buffer block;
    struct pcs_header header; /* of the next block */

    uint64_t epoch_records, epoch_time, time;
    uint64_t flushed_records; /* of this recording */

    /* The recording's events, to restate, with their strings in a dictionary that lasts. */
    PCS_VEC(struct pcs_record) events;
    struct pcs_dict *event_dict;
    struct pcs_copier *saver, *restorer;
};

struct pcs_writer *pcs_writer_new(struct pcs_sink sink, int level)
{
    struct pcs_writer *writer = PCS_NEW(struct pcs_writer);
    writer->sink = sink;
    writer->level = level;
    writer->dict = pcs_dict_new();
    writer->event_dict = pcs_dict_new();
    writer->saver = pcs_copier_new(writer->dict, writer->event_dict);
    writer->restorer = pcs_copier_new(writer->event_dict, writer->dict);
    return writer;
}

void pcs_writer_free(struct pcs_writer *writer)
{
    if (!writer)
        return;
    pcs_copier_free(writer->saver);
    pcs_copier_free(writer->restorer);
    pcs_dict_free(writer->dict);
    pcs_dict_free(writer->event_dict);
    pcs_batch_free(&writer->batch);
    pcs_payload_free(&writer->payload);
    pcs_buffer_free(&writer->block);
    PCS_VEC_FREE(&writer->events);
    free(writer);
}

struct pcs_dict *pcs_writer_dict(struct pcs_writer *writer)
{
    return writer->dict;
}

uint64_t pcs_writer_size(const struct pcs_writer *writer)
{
    return writer->size;
}

static bool write_block(struct pcs_writer *writer, struct pcs_error *error)
{
    const struct pcs_buffer *plain = &writer->payload.bytes;
    if (writer->header.sequence == 0)
        writer->header.recording = pcs_checksum(plain->bytes, plain->size);
    if (!pcs_payload_seal(&writer->payload, writer->header, writer->level, &writer->block, error) ||
        !writer->sink.write(writer->sink.context, writer->block.bytes, writer->block.size, error))
        return false;
    writer->header.sequence++;
    writer->size += writer->block.size;
    return true;
}

/* Adds one table of the kind's unwritten entries. */
static void add_definitions(struct pcs_writer *writer, enum pcs_kind kind)
{
    const uint32_t first = writer->written[kind];
    const void *entries = pcs_dict_entry(writer->dict, kind, first);
    uint32_t rows = PCS_MIN(writer->dict->tables[kind].count - first, DEFINITION_ROWS);
    if (kind == PCS_KIND_STRING) {
        uint32_t fitting = 0;
        for (size_t bytes = 0; fitting < rows && bytes < DEFINITION_BYTES; fitting++)
            bytes += strlen(pcs_dict_string(writer->dict, first + fitting));
        rows = fitting;
    }

    pcs_payload_table(&writer->payload, PCS_TABLE_DEFINITIONS + kind, 0, rows, first);
    if (kind == PCS_KIND_STRING)
        pcs_payload_text(&writer->payload, entries);
    else
        pcs_payload_entries(&writer->payload, kind, entries);
    writer->written[kind] += rows;
}

static bool flush(struct pcs_writer *writer, struct pcs_error *error)
{
    const struct pcs_dict *dict = writer->dict;
    if (writer->batch.order.count == 0)
        return true;
    if (pcs_dict_size(dict) > PCS_MAX_ENTRIES || dict->text_bytes > PCS_MAX_TEXT_BYTES)
        return PCS_FAIL(error, "the dictionary would be over the limit of %d entries or %d bytes",
                        PCS_MAX_ENTRIES, PCS_MAX_TEXT_BYTES);

    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++) {
        while (writer->written[kind] < dict->tables[kind].count) {
            add_definitions(writer, kind);
            bool has_more = writer->written[kind] < dict->tables[kind].count;
            if ((has_more || writer->payload.bytes.size > DEFINITION_BYTES) &&
                !write_block(writer, error))
                return false;
        }
    }
    writer->flushed_records += writer->batch.order.count;
    return pcs_batch_drain(&writer->batch, &writer->payload, error) && write_block(writer, error);
}

static void begin_epoch(struct pcs_writer *writer)
{
    pcs_dict_clear(writer->dict);
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++)
        writer->written[kind] = pcs_dict_first_id(kind);
    writer->epoch_records = 0;
    writer->epoch_time = writer->time;

    for (size_t i = 0; i < writer->events.count; i++) {
        struct pcs_record event = writer->events.items[i];
        pcs_copier_record(writer->restorer, &event);
        pcs_batch_add(&writer->batch, &event);
    }
}

static void begin_recording(struct pcs_writer *writer)
{
    writer->header = (struct pcs_header){0};
    writer->time = writer->flushed_records = writer->events.count = 0;
    pcs_dict_clear(writer->event_dict);
    begin_epoch(writer);
}

static void save_event(struct pcs_writer *writer, struct pcs_record event)
{
    event.extra_count = 0;
    pcs_copier_record(writer->saver, &event);
    PCS_VEC_PUSH(&writer->events, event);
}

static bool block_is_full(const struct pcs_writer *writer)
{
    if (pcs_batch_is_full(&writer->batch))
        return true;
    return writer->flushed_records < EARLY_RECORDS &&
           writer->batch.order.count >= PCS_MAX(writer->flushed_records, FIRST_BLOCK_RECORDS);
}

static bool put(struct pcs_writer *writer, const struct pcs_record *record, struct pcs_error *error)
{
    switch (record->type) {
    case PCS_RECORD_PAUSE:
        return flush(writer, error);
    case PCS_RECORD_BEGIN:
    case PCS_RECORD_EPOCH:
        if (!flush(writer, error))
            return false;
        writer->header.epoch++;
        (record->type == PCS_RECORD_BEGIN ? begin_recording : begin_epoch)(writer);
        return true;
    case PCS_RECORD_EVENT:
        save_event(writer, *record);
        break;
    default:
        break;
    }
    pcs_batch_add(&writer->batch, record);
    writer->epoch_records++;
    writer->time = PCS_MAX(writer->time, record->time);
    if (record->type == PCS_RECORD_END || block_is_full(writer))
        return flush(writer, error);
    return true;
}

bool pcs_writer_put(struct pcs_writer *writer, const struct pcs_record *record,
                    struct pcs_error *error)
{
    if (!writer->failed && put(writer, record, &writer->failure))
        return true;
    writer->failed = true;
    *error = writer->failure;
    return false;
}

bool pcs_writer_mark(struct pcs_writer *writer, enum pcs_record_type type, uint64_t time,
                     struct pcs_error *error)
{
    return pcs_writer_put(writer, &(struct pcs_record){.type = type, .time = time}, error);
}

bool pcs_epoch_is_over(const struct pcs_dict *dict, uint64_t records, uint64_t age)
{
    if (pcs_dict_size(dict) >= EPOCH_ENTRIES || dict->text_bytes >= EPOCH_TEXT_BYTES)
        return true;
    return records >= EPOCH_LEAST_RECORDS &&
           (dict->tables[PCS_KIND_THREAD].count >= EPOCH_THREADS ||
            age >= EPOCH_SECONDS * PCS_SECOND);
}

bool pcs_writer_wants_epoch(const struct pcs_writer *writer)
{
    return pcs_epoch_is_over(writer->dict, writer->epoch_records,
                             writer->time - writer->epoch_time);
}

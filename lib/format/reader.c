#include "format/reader.h"

#include <inttypes.h>

#include "format/rows.h"
#include "format/scanner.h"

/* Stray bytes at the end of the input give BEGIN, GAP, END and PAUSE. */
enum {
    MOST_MARKS = 4
};

enum phase {
    PHASE_SCAN,  /* between blocks */
    PHASE_PLACE, /* a block was found, and the recording before it is closed */
    PHASE_LOAD,  /* its recording and epoch are open */
    PHASE_ROWS,
    PHASE_DONE,
};

struct pcs_reader {
    struct pcs_scanner *scanner;
    struct pcs_block block;
    struct pcs_tables tables;
    struct pcs_definitions definitions;
    struct pcs_rows rows;
    enum phase phase;

    /* Records that the reader makes up, which come out before anything else. */
    struct pcs_record marks[MOST_MARKS];
    size_t next_mark, mark_count;

    bool in_recording;
    struct pcs_header previous; /* of the recording's latest block */
    uint64_t time;              /* of its latest record */
    PCS_VEC(bool) has_event;    /* by id */

    struct pcs_reader_progress progress;
};

struct pcs_reader *pcs_reader_new(int fd, const void *ahead, size_t ahead_size)
{
    struct pcs_reader *reader = PCS_NEW(struct pcs_reader);
    reader->scanner = pcs_scanner_new(fd, ahead, ahead_size);
    reader->definitions.dict = pcs_dict_new();
    return reader;
}

void pcs_reader_free(struct pcs_reader *reader)
{
    if (!reader)
        return;
    pcs_scanner_free(reader->scanner);
    pcs_tables_free(&reader->tables);
    pcs_dict_free(reader->definitions.dict);
    pcs_definitions_free(&reader->definitions);
    PCS_VEC_FREE(&reader->has_event);
    free(reader);
}

const struct pcs_dict *pcs_reader_dict(const struct pcs_reader *reader)
{
    return reader->definitions.dict;
}

struct pcs_reader_progress pcs_reader_progress(const struct pcs_reader *reader)
{
    return reader->progress;
}

static struct pcs_record *mark(struct pcs_reader *reader, enum pcs_record_type type)
{
    struct pcs_record *record = &reader->marks[reader->mark_count++];
    memset(record, 0, sizeof *record);
    record->type = type;
    record->time = reader->time;
    return record;
}

/* Accounts for whatever is missing before the present block. */
static void mark_gap(struct pcs_reader *reader, enum pcs_damage reason)
{
    struct pcs_block *block = &reader->block;
    mark(reader, PCS_RECORD_GAP)->gap = (struct pcs_gap){
        .offset = block->offset - block->skipped, .bytes = block->skipped, .reason = reason};
    block->skipped = 0;
    reader->progress.gaps_found++;
}

static void begin_recording(struct pcs_reader *reader)
{
    pcs_definitions_clear(&reader->definitions);
    reader->in_recording = true;
    reader->time = 0;
    reader->has_event.count = 0;
    mark(reader, PCS_RECORD_BEGIN);
}

static void abandon_recording(struct pcs_reader *reader)
{
    const struct pcs_block *block = &reader->block;
    mark_gap(reader,
             block->cut_short || !block->skipped ? PCS_DAMAGE_TRUNCATED : PCS_DAMAGE_CORRUPT);
    mark(reader, PCS_RECORD_END);
    mark(reader, PCS_RECORD_PAUSE);
    reader->in_recording = false;
}

static bool scan(struct pcs_reader *reader, struct pcs_error *error)
{
    const struct pcs_block *block = &reader->block;
    const struct pcs_header *header = &block->header;
    enum pcs_next next = pcs_scanner_next(reader->scanner, &reader->block, error);
    if (next == PCS_NEXT_FAILED)
        return false;
    reader->progress.bytes = block->offset;

    if (next == PCS_NEXT_END) {
        /* A gap belongs to a recording, so stray bytes get an empty one. */
        if (!reader->in_recording && block->skipped)
            begin_recording(reader);
        if (reader->in_recording)
            abandon_recording(reader);
        reader->phase = PHASE_DONE;
        return true;
    }

    reader->progress.bytes += PCS_HEADER_SIZE + header->stored_size;
    reader->progress.blocks++;
    reader->progress.compressed_blocks += header->codec != PCS_CODEC_PLAIN;
    reader->progress.minor_version = PCS_MAX(reader->progress.minor_version, header->minor);
    if (reader->in_recording &&
        (header->sequence == 0 || header->recording != reader->previous.recording))
        abandon_recording(reader);
    reader->phase = PHASE_PLACE;
    return true;
}

/* Finds the block's place in its recording. */
static void place(struct pcs_reader *reader)
{
    const struct pcs_header *header = &reader->block.header;
    uint64_t expected = reader->in_recording ? (uint64_t)reader->previous.sequence + 1 : 0;
    if (header->sequence < expected) {
        /* A repeated or misplaced block would count its samples twice. */
        mark_gap(reader, PCS_DAMAGE_CORRUPT);
        reader->phase = PHASE_SCAN;
        return;
    }

    if (!reader->in_recording) {
        begin_recording(reader);
    } else if (header->epoch != reader->previous.epoch) {
        pcs_definitions_clear(&reader->definitions);
        mark(reader, PCS_RECORD_EPOCH);
    }
    if (header->sequence > expected || reader->block.skipped)
        mark_gap(reader, PCS_DAMAGE_CORRUPT);
    reader->definitions.damaged |= header->sequence > expected;
    reader->previous = *header;
    reader->phase = PHASE_LOAD;
}

static bool load(struct pcs_reader *reader, struct pcs_error *error)
{
    reader->phase = PHASE_ROWS;
    return pcs_tables_parse(&reader->tables, reader->block.payload, error) &&
           pcs_definitions_load(&reader->definitions, &reader->tables, error) &&
           pcs_rows_open(&reader->rows, &reader->tables, &reader->definitions, error);
}

enum verdict {
    GIVE,
    DROP,
    REFUSE
};

static enum verdict admit_event(struct pcs_reader *reader, uint32_t id, struct pcs_error *error)
{
    if (id >= PCS_MAX_EVENTS) {
        pcs_error_set(error, "event %u is over the limit of %d events", id, PCS_MAX_EVENTS);
        return REFUSE;
    }
    PCS_VEC_EXTEND(&reader->has_event, id + 1);
    bool restated = reader->has_event.items[id];
    reader->has_event.items[id] = true;
    return restated ? DROP : GIVE;
}

static enum verdict admit_sample(const struct pcs_reader *reader, const struct pcs_sample *sample,
                                 struct pcs_error *error)
{
    if (sample->event < reader->has_event.count && reader->has_event.items[sample->event])
        return GIVE;
    pcs_error_set(error, "a sample's event, %u, is not defined", sample->event);
    return reader->definitions.damaged ? DROP : REFUSE;
}

static enum verdict admit(struct pcs_reader *reader, const struct pcs_record *record,
                          struct pcs_error *error)
{
    if (reader->definitions.damaged &&
        !pcs_definitions_cover(&reader->definitions, pcs_schema_of_record(record->type), record))
        return DROP;
    if (record->type == PCS_RECORD_SAMPLE)
        return admit_sample(reader, &record->sample, error);
    if (record->type == PCS_RECORD_EVENT)
        return admit_event(reader, record->event.id, error);
    if (record->type == PCS_RECORD_END)
        reader->in_recording = false;
    return GIVE;
}

/* The block's next record that can be trusted. */
static enum pcs_next next_row(struct pcs_reader *reader, const struct pcs_record **record,
                              struct pcs_error *error)
{
    while ((*record = pcs_rows_next(&reader->rows))) {
        enum verdict verdict = admit(reader, *record, error);
        if (verdict == REFUSE)
            return PCS_NEXT_FAILED;
        if (verdict == GIVE) {
            reader->time = (*record)->time;
            return PCS_NEXT_ITEM;
        }
    }
    return PCS_NEXT_END;
}

static enum pcs_next refuse_block(struct pcs_reader *reader, struct pcs_error *error)
{
    pcs_error_prefix(error, "cannot read the block at byte %" PRIu64, reader->block.offset);
    reader->phase = PHASE_DONE;
    return PCS_NEXT_FAILED;
}

enum pcs_next pcs_reader_next(struct pcs_reader *reader, const struct pcs_record **record,
                              struct pcs_error *error)
{
    while (reader->next_mark == reader->mark_count) {
        reader->next_mark = reader->mark_count = 0;
        switch (reader->phase) {
        case PHASE_SCAN:
            if (!scan(reader, error))
                return PCS_NEXT_FAILED;
            break;
        case PHASE_PLACE:
            place(reader);
            break;
        case PHASE_LOAD:
            if (!load(reader, error))
                return refuse_block(reader, error);
            break;
        case PHASE_ROWS: {
            enum pcs_next next = next_row(reader, record, error);
            if (next != PCS_NEXT_END)
                return next == PCS_NEXT_ITEM ? next : refuse_block(reader, error);
            mark(reader, PCS_RECORD_PAUSE);
            reader->phase = PHASE_SCAN;
            break;
        }
        case PHASE_DONE:
            return PCS_NEXT_END;
        }
    }
    *record = &reader->marks[reader->next_mark++];
    return PCS_NEXT_ITEM;
}

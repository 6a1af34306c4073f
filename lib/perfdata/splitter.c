/*
 * The compressed records of a file are pieces of one zstd stream, and the records inside it
 * straddle the pieces. So there are two windows of bytes: the file's and the stream's.
 */
#include "perfdata/splitter.h"

#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "perfabi/record.h"
#include "perfdata/layout.h"

enum {
    HEADER = sizeof(struct perf_event_header),
    STEP = 128 << 10,
};

struct window {
    struct pcs_buffer buffer;
    size_t taken;
};

struct pcs_splitter {
    int fd;
    uint64_t offset, end; /* `offset` is that of the first byte not taken from `file` */
    enum pcs_damage damage;
    struct window file, unpacked;
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer packed; /* points into `file`, which stays put until this is used up */
    bool may_have_more;   /* zstd filled the room that it was given */
    struct pcs_buffer pieces;
};

struct pcs_splitter *pcs_splitter_new(int fd, uint64_t offset, uint64_t end)
{
    struct pcs_splitter *splitter = PCS_NEW(struct pcs_splitter);
    *splitter = (struct pcs_splitter){.fd = fd, .offset = offset, .end = end};
    return splitter;
}

void pcs_splitter_free(struct pcs_splitter *splitter)
{
    if (!splitter)
        return;
    close(splitter->fd);
    ZSTD_freeDCtx(splitter->zstd);
    pcs_buffer_free(&splitter->file.buffer);
    pcs_buffer_free(&splitter->unpacked.buffer);
    pcs_buffer_free(&splitter->pieces);
    free(splitter);
}

struct pcs_gap pcs_splitter_position(const struct pcs_splitter *splitter)
{
    bool known = splitter->end != PCS_TO_END_OF_FILE;
    return (struct pcs_gap){
        .offset = splitter->offset,
        .bytes = known ? splitter->end - splitter->offset : 0,
        .reason = splitter->damage,
    };
}

static size_t held(const struct window *window)
{
    return window->buffer.size - window->taken;
}

static const uint8_t *front(const struct window *window)
{
    return window->buffer.bytes + window->taken;
}

/* Forgets what was taken, and makes room for STEP more bytes. */
static uint8_t *make_room(struct window *window)
{
    if (window->taken) {
        memmove(window->buffer.bytes, front(window), held(window));
        window->buffer.size -= window->taken;
        window->taken = 0;
    }
    return pcs_buffer_reserve(&window->buffer, STEP);
}

/* Reads until the file's window holds `size` bytes. */
static enum pcs_next fill(struct pcs_splitter *splitter, size_t size, struct pcs_error *error)
{
    while (held(&splitter->file) < size) {
        uint64_t left = splitter->end - splitter->offset - held(&splitter->file);
        ssize_t got = pcs_read_some(splitter->fd, make_room(&splitter->file), PCS_MIN(left, STEP));
        if (got < 0) {
            pcs_error_set_errno(error, "cannot read on");
            return PCS_NEXT_FAILED;
        }
        if (got == 0)
            return PCS_NEXT_END;
        splitter->file.buffer.size += (size_t)got;
    }
    return PCS_NEXT_ITEM;
}

static bool fail_as_cut(struct pcs_splitter *splitter, struct pcs_error *error)
{
    splitter->damage = PCS_DAMAGE_TRUNCATED;
    return PCS_FAIL(error, "it is truncated: its records end early");
}

static bool require(struct pcs_splitter *splitter, size_t size, struct pcs_error *error)
{
    enum pcs_next next = fill(splitter, size, error);
    return next == PCS_NEXT_END ? fail_as_cut(splitter, error) : next == PCS_NEXT_ITEM;
}

static void advance(struct pcs_splitter *splitter, size_t size)
{
    splitter->file.taken += size;
    splitter->offset += size;
}

static struct pcs_cursor body_of(struct pcs_raw_record record)
{
    return pcs_cursor_of(record.bytes + HEADER, record.size - HEADER);
}

static bool check_size(size_t size, struct pcs_error *error)
{
    return size >= HEADER || PCS_FAIL(error, "it is damaged: a record has the size %zu", size);
}

static bool skip_trace(struct pcs_splitter *splitter, struct pcs_raw_record *record,
                       struct pcs_error *error)
{
    struct pcs_cursor body = body_of(*record);
    splitter->pieces.size = 0;
    pcs_buffer_append(&splitter->pieces, record->bytes, record->size);
    record->bytes = splitter->pieces.bytes;
    splitter->pieces.size = 0;
    for (uint64_t left = pcs_cursor_u64(&body); left;) {
        if (!require(splitter, 1, error))
            return false;
        size_t step = PCS_MIN(left, held(&splitter->file));
        advance(splitter, step);
        left -= step;
    }
    return true;
}

/* The next record as the file has it. There is at least one more byte. */
static bool take_from_file(struct pcs_splitter *splitter, struct pcs_raw_record *record,
                           struct pcs_error *error)
{
    if (!require(splitter, HEADER, error))
        return false;
    struct perf_event_header header = pcs_perf_header(front(&splitter->file));
    size_t size = header.size;
    if (!check_size(size, error) || !require(splitter, size, error))
        return false;
    /* Old versions of simpleperf count the payload in the size, and perf does not. */
    if (header.type == PCS_TOOL_TRACING_DATA && size <= HEADER + sizeof(uint64_t)) {
        struct pcs_cursor body = body_of((struct pcs_raw_record){front(&splitter->file), size});
        size += pcs_cursor_u32(&body);
        if (size > PCS_PERFDATA_MAX_SECTION)
            return PCS_FAIL(error, "it is damaged: its tracing data claims %zu bytes", size);
        if (!require(splitter, size, error))
            return false;
    }
    *record = (struct pcs_raw_record){front(&splitter->file), size};
    advance(splitter, size);
    return header.type != PCS_TOOL_AUXTRACE || skip_trace(splitter, record, error);
}

static bool begin_unpacking(struct pcs_splitter *splitter, struct pcs_raw_record record,
                            struct pcs_error *error)
{
    struct pcs_cursor body = body_of(record);
    if (pcs_perf_header(record.bytes).type == PCS_TOOL_COMPRESSED2)
        body = pcs_cursor_split(&body, pcs_cursor_u64(&body));
    if (body.overrun)
        return PCS_FAIL(error, "it is damaged: a compressed record is longer than its size");
    if (!splitter->zstd && !(splitter->zstd = ZSTD_createDCtx()))
        pcs_out_of_memory(STEP);
    splitter->packed = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    return true;
}

static bool unpack_more(struct pcs_splitter *splitter, struct pcs_error *error)
{
    ZSTD_outBuffer out = {.dst = make_room(&splitter->unpacked), .size = STEP};
    size_t result = ZSTD_decompressStream(splitter->zstd, &out, &splitter->packed);
    if (ZSTD_isError(result))
        return PCS_FAIL(error, "it is damaged: zstd says \"%s\"", ZSTD_getErrorName(result));
    splitter->unpacked.buffer.size += out.pos;
    splitter->may_have_more = out.pos == out.size;
    return true;
}

/* PCS_NEXT_END here means that the next compressed record is needed. */
static enum pcs_next take_unpacked(struct pcs_splitter *splitter, struct pcs_raw_record *record,
                                   struct pcs_error *error)
{
    struct window *window = &splitter->unpacked;
    for (;;) {
        size_t size = held(window) >= HEADER ? pcs_perf_header(front(window)).size : SIZE_MAX;
        if (size <= held(window)) {
            *record = (struct pcs_raw_record){front(window), size};
            window->taken += size;
            return check_size(size, error) ? PCS_NEXT_ITEM : PCS_NEXT_FAILED;
        }
        if (splitter->packed.pos == splitter->packed.size && !splitter->may_have_more)
            return PCS_NEXT_END;
        if (!unpack_more(splitter, error))
            return PCS_NEXT_FAILED;
    }
}

static enum pcs_next end_of_file(struct pcs_splitter *splitter, struct pcs_error *error)
{
    bool early = splitter->end != PCS_TO_END_OF_FILE && splitter->offset < splitter->end;
    if (!early && !held(&splitter->unpacked))
        return PCS_NEXT_END;
    fail_as_cut(splitter, error);
    return PCS_NEXT_FAILED;
}

static enum pcs_next take_plain(struct pcs_splitter *splitter, struct pcs_raw_record *record,
                                struct pcs_error *error)
{
    for (;;) {
        enum pcs_next next = splitter->zstd ? take_unpacked(splitter, record, error) : PCS_NEXT_END;
        if (next != PCS_NEXT_END)
            return next;
        next = fill(splitter, 1, error);
        if (next != PCS_NEXT_ITEM)
            return next == PCS_NEXT_END ? end_of_file(splitter, error) : next;
        if (!take_from_file(splitter, record, error))
            return PCS_NEXT_FAILED;
        uint32_t type = pcs_perf_header(record->bytes).type;
        if (type != PCS_TOOL_COMPRESSED && type != PCS_TOOL_COMPRESSED2)
            return PCS_NEXT_ITEM;
        if (!begin_unpacking(splitter, *record, error))
            return PCS_NEXT_FAILED;
    }
}

enum pcs_next pcs_splitter_next(struct pcs_splitter *splitter, struct pcs_raw_record *record,
                                struct pcs_error *error)
{
    struct pcs_buffer *pieces = &splitter->pieces;
    pieces->size = 0;
    enum pcs_next next;
    while ((next = take_plain(splitter, record, error)) == PCS_NEXT_ITEM) {
        uint32_t type = pcs_perf_header(record->bytes).type;
        if (type == PCS_SIMPLEPERF_SPLIT_END && pieces->size >= HEADER)
            *record = (struct pcs_raw_record){pieces->bytes, pieces->size};
        if (type != PCS_SIMPLEPERF_SPLIT)
            break;
        if (pieces->size > PCS_PERFDATA_MAX_SECTION) {
            pcs_error_set(error, "it is damaged: a split record never ends");
            return PCS_NEXT_FAILED;
        }
        pcs_buffer_append(pieces, record->bytes + HEADER, record->size - HEADER);
    }
    return next;
}

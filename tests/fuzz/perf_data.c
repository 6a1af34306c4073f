/* Imports arbitrary bytes as a perf.data. Whatever they are, the stream that comes out is whole. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/reader.h"
#include "ingest/ingest.h"
#include "perfdata/perfdata.h"
#include "support/fuzz.h"

enum {
    MAX_ITEMS = 5000
}; /* a few compressed bytes can stand for millions */

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void convert(struct pcs_perfdata *data, struct pcs_buffer *stream)
{
    struct pcs_error error;
    struct pcs_writer *writer = pcs_writer_new(pcs_sink_of_buffer(stream), 0);
    struct pcs_ingest *ingest =
        pcs_ingest_new(writer, &(struct pcs_ingest_options){.source = PCS_INGEST_FOREIGN,
                                                            .symfs = "/nonexistent"});
    struct pcs_perfdata_item item;
    for (uint32_t count = 0, events = 0; count < MAX_ITEMS && pcs_perfdata_next(data, &item);
         count++) {
        if (item.kind == PCS_PERFDATA_EVENT) {
            require(pcs_ingest_add_event(ingest, item.event, PCS_ROLE_COUNTER) == events++);
        } else if (item.kind == PCS_PERFDATA_BUILD_ID) {
            pcs_ingest_add_build_id(ingest, item.build_id->path, item.build_id->bytes,
                                    item.build_id->size);
        } else if (item.kind == PCS_PERFDATA_RECORD) {
            require(item.record->type != PERF_RECORD_SAMPLE || item.event_index < events);
            require(pcs_ingest_put(ingest, item.event_index, item.record, &error));
        }
    }
    require(pcs_ingest_finish(ingest, 0, &error));
    pcs_ingest_free(ingest);
    pcs_writer_free(writer);
}

static void read_back(const struct pcs_buffer *stream)
{
    struct pcs_error error;
    struct pcs_reader *reader = pcs_reader_new(-1, stream->bytes, stream->size);
    const struct pcs_record *record;
    enum pcs_next next;
    while ((next = pcs_reader_next(reader, &record, &error)) == PCS_NEXT_ITEM)
        require(record->type != PCS_RECORD_GAP);
    require(next == PCS_NEXT_END);
    pcs_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("perf.data", MFD_CLOEXEC);
    require(fd >= 0 && pcs_write_all(fd, bytes, size));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct pcs_error error;
    struct pcs_perfdata *data = pcs_perfdata_open(path, NULL, &error);
    if (data) {
        struct pcs_buffer stream = {0};
        convert(data, &stream);
        read_back(&stream);
        pcs_buffer_free(&stream);
    }
    pcs_perfdata_free(data);
    close(fd);
    return 0;
}

#include "support/ingestion.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "format/reader.h"
#include "support/unit.h"

static const char *const identities[] = {"unstated", "build-id", "hash", "unverifiable"};
static const char *const ends[] = {"unstated", "whole", "bytes", "depth", "rules", "missing"};
static const char *const origins[] = {"", "hardware", "fault", "watch", "decoded"};
static const char *const ops[] = {"?", "load", "store", "update"};

void ingestion_begin(struct ingestion *run, struct pcs_ingest_options options)
{
    *run =
        (struct ingestion){.pid = 1 << 30 /* no real process has it */, .time = options.start + 1};
    run->writer = pcs_writer_new(pcs_sink_of_buffer(&run->stream), 0);
    run->ingest = pcs_ingest_new(run->writer, &options);
}

uint32_t ingestion_event(struct ingestion *run, const char *name, struct perf_event_attr attr)
{
    struct pcs_perf_event event = {.attr = attr, .name = name};
    return pcs_ingest_add_event(run->ingest, &event, PCS_ROLE_COUNTER);
}

void ingestion_put(struct ingestion *run, uint32_t event, struct pcs_perf_record record)
{
    struct pcs_error error;
    record.pid = record.tid = run->pid;
    record.time = run->time++;
    assert_true(pcs_ingest_put(run->ingest, event, &record, &error));
}

void ingestion_map(struct ingestion *run, struct pcs_perf_mmap mmap)
{
    mmap.prot = PROT_READ | PROT_EXEC;
    ingestion_put(run, 0, (struct pcs_perf_record){.type = PERF_RECORD_MMAP2, .mmap = mmap});
}

void ingestion_sample(struct ingestion *run, uint32_t event, uint16_t mode,
                      struct pcs_perf_sample sample)
{
    sample.fields |= PERF_SAMPLE_IP;
    ingestion_put(
        run, event,
        (struct pcs_perf_record){.type = PERF_RECORD_SAMPLE, .misc = mode, .sample = sample});
}

static const char *module_name(const struct pcs_dict *dict, pcs_module_id module)
{
    return pcs_base_name(pcs_dict_string(dict, pcs_dict_module(dict, module)->path));
}

static const char *symbol_name(const struct pcs_dict *dict, pcs_symbol_id symbol)
{
    return pcs_dict_string(dict, pcs_dict_symbol(dict, symbol)->name);
}

static void print_frame(struct pcs_buffer *out, const struct pcs_dict *dict, const char *before,
                        pcs_frame_id id)
{
    const struct pcs_frame *frame = pcs_dict_frame(dict, id);
    pcs_buffer_printf(out, "%s%s+%" PRIx64 "%s%s%s", before, module_name(dict, frame->module),
                      frame->offset, frame->flags & PCS_FRAME_RETURN ? "^" : "",
                      frame->symbol ? "=" : "", symbol_name(dict, frame->symbol));
}

static void print_sample(struct pcs_buffer *out, const struct pcs_dict *dict,
                         const struct pcs_sample *sample)
{
    print_frame(out, dict, "sample ", sample->frame);
    pcs_stack_id stack = sample->callers;
    for (; stack >= PCS_FIRST_STACK; stack = pcs_dict_stack(dict, stack)->parent)
        print_frame(out, dict, " ", pcs_dict_stack(dict, stack)->frame);
    pcs_buffer_printf(out, " %s", ends[stack]);
    for (pcs_branch_id id = sample->branches; id; id = pcs_dict_branch(dict, id)->older) {
        print_frame(out, dict, " ", pcs_dict_branch(dict, id)->from);
        print_frame(out, dict, ">", pcs_dict_branch(dict, id)->to);
    }
    if (sample->origin)
        pcs_buffer_printf(out, " %s %" PRIx64 " %s", origins[sample->origin], sample->addr,
                          ops[sample->op]);
    if (sample->access)
        print_frame(out, dict, " by ", sample->access);
    if (sample->flags & PCS_SAMPLE_HAS_WEIGHT)
        pcs_buffer_printf(out, " weight %" PRIu64, sample->weight);
    pcs_buffer_byte(out, '\n');
}

static void print_record(struct pcs_buffer *out, const struct pcs_dict *dict,
                         const struct pcs_record *record)
{
    if (record->type == PCS_RECORD_SAMPLE)
        print_sample(out, dict, &record->sample);
    else if (record->type == PCS_RECORD_EVENT)
        pcs_buffer_printf(out, "event %s\n", pcs_dict_string(dict, record->event.name));
    else if (record->type == PCS_RECORD_MMAP2)
        pcs_buffer_printf(out, "mmap %s %s\n",
                          pcs_base_name(pcs_dict_string(dict, record->mmap2.path)),
                          identities[record->mmap2.identity_kind]);
    else if (record->type == PCS_RECORD_NAME)
        pcs_buffer_printf(out, "name %s %s\n", module_name(dict, record->name.module),
                          symbol_name(dict, record->name.symbol));
    else if (record->type == PCS_RECORD_LOST)
        pcs_buffer_printf(out, "lost %" PRIu64 "\n", pcs_lost_samples(&record->lost));
}

const char *ingestion_end(struct ingestion *run)
{
    struct pcs_error error;
    assert_true(pcs_ingest_finish(run->ingest, run->time, &error));
    struct pcs_reader *reader = pcs_reader_new(-1, run->stream.bytes, run->stream.size);
    const struct pcs_record *record;
    while (pcs_reader_next(reader, &record, &error) == PCS_NEXT_ITEM) {
        assert_int_not_equal(record->type, PCS_RECORD_GAP);
        print_record(&run->text, pcs_reader_dict(reader), record);
    }
    pcs_reader_free(reader);
    return pcs_buffer_text(&run->text);
}

void ingestion_free(struct ingestion *run)
{
    pcs_ingest_free(run->ingest);
    pcs_writer_free(run->writer);
    pcs_buffer_free(&run->stream);
    pcs_buffer_free(&run->text);
}

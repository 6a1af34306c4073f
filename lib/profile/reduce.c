/* Writes a profile as a reduced stream: one sample for each cell. */
#include <inttypes.h>

#include "format/copier.h"
#include "format/words.h"
#include "profile/cost.h"
#include "profile/state.h"

static pcs_string_id list_keys(const struct pcs_profile *profile, struct pcs_dict *dict)
{
    struct pcs_buffer text = {0};
    for (enum pcs_key key = 0; key < pcs_key_count(); key++)
        if (pcs_profile_needed_keys(&profile->options) & PCS_KEY_BIT(key))
            pcs_buffer_printf(&text, "%s%s", text.size ? "," : "", pcs_key_name(key));
    pcs_string_id keys = pcs_dict_add_string(dict, pcs_buffer_text(&text));
    pcs_buffer_free(&text);
    return keys;
}

static bool put_info(struct pcs_writer *writer, const char *key, const char *value,
                     struct pcs_error *error)
{
    struct pcs_record record = {.type = PCS_RECORD_INFO};
    record.info.key = pcs_dict_add_string(pcs_writer_dict(writer), key);
    record.info.value = pcs_dict_add_string(pcs_writer_dict(writer), value);
    return pcs_writer_put(writer, &record, error);
}

static bool put_count(struct pcs_writer *writer, const char *key, uint64_t count,
                      struct pcs_error *error)
{
    char *text = pcs_format("%" PRIu64, count);
    bool ok = !count || put_info(writer, key, text, error);
    free(text);
    return ok;
}

static bool put_runs(const struct pcs_profile *profile, struct pcs_writer *writer,
                     struct pcs_error *error)
{
    const char *cause = pcs_word(PCS_WORDS_UNSAMPLED, profile->unsampled_cause);
    return (!cause || put_info(writer, PCS_INFO_UNSAMPLED_CAUSE, cause, error)) &&
           (!profile->by_ptrace || put_info(writer, PCS_INFO_SAMPLER, PCS_SAMPLER_PTRACE, error)) &&
           put_count(writer, PCS_INFO_UNSAMPLED_TIME, profile->unsampled, error) &&
           put_count(writer, PCS_INFO_DOUBTFUL_TIME, profile->doubtful, error) &&
           put_count(writer, PCS_INFO_RUNS, profile->runs_unstated ? 0 : profile->runs.all,
                     error) &&
           put_count(writer, PCS_INFO_RUNS_WITHOUT_CLOCK, profile->runs.only_off_cpu, error) &&
           put_count(writer, PCS_INFO_RUNS_WITHOUT_OFF_CPU, profile->runs.only_clock, error);
}

static bool put_limits(struct pcs_processor_limits limits, struct pcs_writer *writer,
                       struct pcs_error *error)
{
    return put_count(writer, PCS_INFO_CACHELINE_SIZE, limits.longer_line, error) &&
           (!limits.is_undecoded ||
            put_info(writer, PCS_INFO_UNDECODED, PCS_UNDECODED_ARCH, error));
}

/* States what differs from the run of the samples before. */
static bool put_run(const struct pcs_store *store, struct pcs_run *last, struct pcs_run run,
                    struct pcs_writer *writer, struct pcs_error *error)
{
    const struct pcs_run before = *last;
    *last = run;
    return (run.name == before.name ||
            put_info(writer, PCS_INFO_RECORDING, pcs_dict_string(store->dict, run.name), error)) &&
           (run.label == before.label ||
            put_info(writer, PCS_INFO_LABEL, pcs_dict_string(store->dict, run.label), error));
}

/* Changes each nonzero one of `numbers`, by event, to one more than its id in the stream. */
static bool put_events(const struct pcs_profile *profile, uint32_t *numbers,
                       struct pcs_writer *writer, struct pcs_error *error)
{
    struct pcs_dict *dict = pcs_writer_dict(writer);
    uint32_t count = 0;
    for (uint32_t id = 1; id <= profile->events.keys.count; id++) {
        if (!numbers[id])
            continue;
        const struct pcs_profile_event *event = &profile->events.list.items[id];
        struct pcs_record record = {.type = PCS_RECORD_EVENT};
        record.event = (struct pcs_event){
            .id = count,
            .name = pcs_dict_add_string(dict, event->name),
            .unit = pcs_dict_add_string(dict, event->unit),
            .role = event->role,
            .flags = event->lacks,
            .reduced_to = list_keys(profile, dict),
        };
        numbers[id] = ++count;
        if (!pcs_writer_put(writer, &record, error))
            return false;
    }
    return true;
}

static bool put_loss(struct pcs_writer *writer, uint64_t count, enum pcs_loss reason,
                     struct pcs_error *error)
{
    struct pcs_record record = {.type = PCS_RECORD_LOST, .lost = {count, reason, PCS_UNKNOWN}};
    return !count || pcs_writer_put(writer, &record, error);
}

static bool put_gap(struct pcs_writer *writer, bool found, enum pcs_damage reason,
                    struct pcs_error *error)
{
    if (!found)
        return true;
    struct pcs_record record = {.type = PCS_RECORD_GAP, .gap.reason = reason};
    record.gap.detail =
        pcs_dict_add_string(pcs_writer_dict(writer), "in a recording that was reduced to this one");
    return pcs_writer_put(writer, &record, error);
}

static struct pcs_record record_of(const struct pcs_profile *profile, const struct pcs_store *store,
                                   const struct pcs_cell *cell)
{
    struct pcs_record record = {.type = PCS_RECORD_SAMPLE, .sample = pcs_store_sample(store, cell)};
    record.sample.count = cell->cost.samples;
    record.sample.period = cell->cost.period;
    if (profile->events.list.items[cell->key.event].weighted && cell->cost.weight) {
        record.sample.flags |= PCS_SAMPLE_HAS_WEIGHT;
        record.sample.weight = cell->cost.weight;
    }
    return record;
}

static bool put_cells(const struct pcs_profile *profile, const uint32_t *numbers,
                      struct pcs_writer *writer, struct pcs_error *error)
{
    struct pcs_store *store = pcs_profile_gather(profile);
    struct pcs_copier *copier = pcs_copier_new(store->dict, pcs_writer_dict(writer));
    struct pcs_run run = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < store->cells.count; i++) {
        struct pcs_record record = record_of(profile, store, &store->cells.items[i]);
        if (!numbers[record.sample.event])
            continue;
        record.sample.event = numbers[record.sample.event] - 1;
        pcs_copier_record(copier, &record);
        ok = put_run(store, &run, pcs_store_run(store, store->cells.items[i].key.run), writer,
                     error) &&
             pcs_writer_put(writer, &record, error) &&
             (!pcs_writer_wants_epoch(writer) ||
              pcs_writer_mark(writer, PCS_RECORD_EPOCH, 0, error));
    }
    pcs_copier_free(copier);
    pcs_store_free(store);
    return ok;
}

static bool put_listing(const struct pcs_listing *listing, struct pcs_writer *writer,
                        struct pcs_error *error)
{
    if (!listing->dict)
        return true;
    struct pcs_copier *copier = pcs_copier_new(listing->dict, pcs_writer_dict(writer));
    bool ok = true;
    for (size_t i = 0; ok && i < listing->instructions.count; i++) {
        struct pcs_record record = {.type = PCS_RECORD_INSTRUCTION,
                                    .instruction = listing->instructions.items[i]};
        pcs_copier_record(copier, &record);
        ok = pcs_writer_put(writer, &record, error) &&
             (!pcs_writer_wants_epoch(writer) ||
              pcs_writer_mark(writer, PCS_RECORD_EPOCH, 0, error));
    }
    pcs_copier_free(copier);
    return ok;
}

bool pcs_profile_reduce(const struct pcs_profile *profile, struct pcs_writer *writer,
                        struct pcs_error *error)
{
    size_t table_count;
    uint32_t *numbers = pcs_profile_events_tables(&profile->events, &table_count);
    uint64_t duration = pcs_saturating_add(profile->duration, profile->now);
    bool ok = pcs_writer_mark(writer, PCS_RECORD_BEGIN, 0, error) &&
              put_limits(profile->limits, writer, error) && put_runs(profile, writer, error) &&
              put_events(profile, numbers, writer, error) &&
              put_loss(writer, profile->lost, PCS_LOSS_KERNEL, error) &&
              put_loss(writer, profile->throttled, PCS_LOSS_THROTTLED, error) &&
              put_gap(writer, profile->damaged, PCS_DAMAGE_CORRUPT, error) &&
              put_gap(writer, profile->truncated, PCS_DAMAGE_TRUNCATED, error) &&
              put_cells(profile, numbers, writer, error) &&
              put_listing(&profile->listing, writer, error) &&
              pcs_writer_mark(writer, PCS_RECORD_END, duration, error);
    free(numbers);
    return ok;
}

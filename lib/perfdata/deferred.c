/* Records are numbered as they come, and a sorter by that number puts the joined samples back. */
#include "perfdata/deferred.h"

#include "base/buffer.h"

enum {
    WORD = sizeof(uint64_t),
    MARKER_WORDS = 2, /* PCS_PERF_CONTEXT_USER_DEFERRED and the cookie */
    MAX_HELD_BYTES = 32 << 20,
    MAX_WAITING = 4096,
};

struct waiting {
    uint64_t number, cookie;
    uint32_t tid, tag;
    uint8_t *bytes;
    size_t size;
    size_t chain_offset, chain_words; /* without the marker */
};

struct pcs_deferred {
    PCS_VEC(struct waiting) waiting; /* oldest first */
    struct pcs_order *held;
    uint64_t count;
    struct pcs_buffer joined;
};

struct pcs_deferred *pcs_deferred_new(void)
{
    struct pcs_deferred *deferred = PCS_NEW(struct pcs_deferred);
    deferred->held = pcs_order_new(MAX_HELD_BYTES);
    return deferred;
}

void pcs_deferred_free(struct pcs_deferred *deferred)
{
    if (!deferred)
        return;
    for (size_t i = 0; i < deferred->waiting.count; i++)
        free(deferred->waiting.items[i].bytes);
    PCS_VEC_FREE(&deferred->waiting);
    pcs_order_free(deferred->held);
    pcs_buffer_free(&deferred->joined);
    free(deferred);
}

/* Rewrites the sample with `user` in the marker's place, and puts it back in line. */
static void join(struct pcs_deferred *deferred, struct waiting sample, struct pcs_perf_words user)
{
    struct pcs_buffer *out = &deferred->joined;
    size_t rest = sample.chain_offset + (sample.chain_words + MARKER_WORDS) * WORD;
    out->size = 0;
    pcs_buffer_append(out, sample.bytes, sample.chain_offset - WORD);
    pcs_buffer_uint(out, sample.chain_words + 1 + user.count, WORD);
    pcs_buffer_append(out, sample.bytes + sample.chain_offset, sample.chain_words * WORD);
    pcs_buffer_uint(out, PERF_CONTEXT_USER, WORD);
    pcs_buffer_append(out, user.bytes, user.count * WORD);
    pcs_buffer_append(out, sample.bytes + rest, sample.size - rest);
    pcs_order_add(deferred->held, sample.number, sample.tag, out->bytes, out->size);
    free(sample.bytes);
}

static void give_up_oldest(struct pcs_deferred *deferred, size_t count)
{
    struct waiting *samples = deferred->waiting.items;
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        join(deferred, samples[i], (struct pcs_perf_words){0});
    deferred->waiting.count -= count;
    memmove(samples, samples + count, deferred->waiting.count * sizeof *samples);
}

/* The thread has left the kernel or exited, so none of its samples can wait for more. */
static void settle_thread(struct pcs_deferred *deferred, uint32_t tid,
                          struct pcs_perf_deferred chain)
{
    size_t kept = 0;
    for (size_t i = 0; i < deferred->waiting.count; i++) {
        struct waiting sample = deferred->waiting.items[i];
        bool matches = chain.callchain.count && sample.cookie == chain.cookie;
        if (matches && (sample.tid == tid || tid == PCS_PERF_NONE))
            join(deferred, sample, chain.callchain);
        else if (sample.tid == tid)
            join(deferred, sample, (struct pcs_perf_words){0});
        else
            deferred->waiting.items[kept++] = sample;
    }
    deferred->waiting.count = kept;
}

static bool is_deferred(const struct pcs_perf_record *record)
{
    struct pcs_perf_words chain = record->sample.callchain;
    return record->type == PERF_RECORD_SAMPLE && chain.count >= MARKER_WORDS &&
           pcs_perf_word(chain, chain.count - MARKER_WORDS) == PCS_PERF_CONTEXT_USER_DEFERRED;
}

static void begin_waiting(struct pcs_deferred *deferred, const struct pcs_order_item *item,
                          const struct pcs_perf_record *record)
{
    struct pcs_perf_words chain = record->sample.callchain;
    if (deferred->waiting.count == MAX_WAITING)
        give_up_oldest(deferred, MAX_WAITING / 8);
    struct waiting sample = {
        .number = ++deferred->count,
        .cookie = pcs_perf_word(chain, chain.count - 1),
        .tid = record->tid,
        .tag = item->tag,
        .bytes = pcs_memdup(item->bytes, item->size),
        .size = item->size,
        .chain_offset = (size_t)(chain.bytes - (const uint8_t *)item->bytes),
        .chain_words = chain.count - MARKER_WORDS,
    };
    PCS_VEC_PUSH(&deferred->waiting, sample);
}

bool pcs_deferred_offer(struct pcs_deferred *deferred, const struct pcs_order_item *item,
                        const struct pcs_perf_record *record)
{
    if (is_deferred(record)) {
        begin_waiting(deferred, item, record);
    } else if (record->type == PCS_PERF_RECORD_CALLCHAIN_DEFERRED) {
        settle_thread(deferred, record->tid, record->deferred);
    } else if (deferred->waiting.count) {
        if (record->type == PERF_RECORD_EXIT)
            settle_thread(deferred, record->tid, (struct pcs_perf_deferred){0});
        pcs_order_add(deferred->held, ++deferred->count, item->tag, item->bytes, item->size);
    } else {
        return false;
    }
    pcs_order_release(deferred->held,
                      deferred->waiting.count ? deferred->waiting.items[0].number : UINT64_MAX);
    return true;
}

void pcs_deferred_finish(struct pcs_deferred *deferred)
{
    give_up_oldest(deferred, deferred->waiting.count);
    pcs_order_release(deferred->held, UINT64_MAX);
}

bool pcs_deferred_next(struct pcs_deferred *deferred, struct pcs_order_item *item)
{
    return deferred->count && pcs_order_next(deferred->held, item);
}

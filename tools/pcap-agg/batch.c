#include "batch.h"

#include <pthread.h>

#include "feed.h"
#include "progress.h"

enum {
    MOST_THREADS = 256,
    AHEAD_PER_THREAD = 2, /* finished inputs that may wait for a slow one, which bounds memory */
};

struct batch {
    const struct settings *settings;
    const char *const *paths;
    size_t count, most_ahead;
    bool with_lines;
    struct progress *progress;

    pthread_mutex_t lock;
    pthread_cond_t advanced;
    size_t next_to_read, next_to_merge;
    struct tally *parts; /* by input; finished ones have a profile */
    bool merging;        /* whoever set it owns `sum` */
    struct tally sum;
};

static struct pcs_profile *new_line_profile(const struct settings *settings)
{
    struct pcs_profile_options options = settings->profile;
    options.keys.count = 0;
    options.children = options.stacks = options.lines = false;
    pcs_keys_add(&options.keys, PCS_KEY_DCACHELINE);
    return pcs_profile_new(&options);
}

static struct tally read_one(const struct batch *batch, const char *path)
{
    struct tally tally = {
        .profile = pcs_profile_new(&batch->settings->profile),
        .lines = batch->with_lines ? new_line_profile(batch->settings) : NULL,
    };
    struct feed feed = feed_open(batch->settings, path);
    uint64_t bytes = 0;
    for (const struct pcs_record *record; (record = feed_next(&feed));) {
        feed_add(&feed, record, tally.profile);
        if (tally.lines)
            feed_add(&feed, record, tally.lines);
        if (record->type == PCS_RECORD_PAUSE || record->type == PCS_RECORD_END) {
            uint64_t before = bytes;
            bytes = pcs_input_progress(feed.input).bytes;
            progress_add(batch->progress, bytes - before);
        }
    }
    tally.status = feed_close(&feed);
    tally.usable = feed.began;
    tally.unreadable = tally.status == PCS_EXIT_TROUBLE;
    tally.refused = feed.refused;
    return tally;
}

static void merge(struct tally *sum, const struct tally *part)
{
    if (!sum->profile) {
        *sum = *part;
        return;
    }
    pcs_profile_merge(sum->profile, part->profile);
    if (sum->lines)
        pcs_profile_merge(sum->lines, part->lines);
    sum->status = PCS_MAX(sum->status, part->status);
    sum->usable += part->usable;
    sum->unreadable += part->unreadable;
    sum->refused |= part->refused;
}

/* Merges, in order, the parts that are ready, unless another thread is at it. Needs the lock. */
static void merge_ready(struct batch *batch)
{
    while (!batch->merging && batch->next_to_merge < batch->count &&
           batch->parts[batch->next_to_merge].profile) {
        struct tally part = batch->parts[batch->next_to_merge];
        batch->merging = true;
        pthread_mutex_unlock(&batch->lock);
        merge(&batch->sum, &part);
        pthread_mutex_lock(&batch->lock);
        batch->merging = false;
        batch->next_to_merge++;
        pthread_cond_broadcast(&batch->advanced);
    }
}

static void *work(void *context)
{
    struct batch *batch = context;
    pthread_mutex_lock(&batch->lock);
    while (batch->next_to_read < batch->count) {
        if (batch->next_to_read - batch->next_to_merge >= batch->most_ahead) {
            pthread_cond_wait(&batch->advanced, &batch->lock);
            continue;
        }
        size_t index = batch->next_to_read++;
        pthread_mutex_unlock(&batch->lock);
        struct tally part = read_one(batch, batch->paths[index]);
        pthread_mutex_lock(&batch->lock);
        batch->parts[index] = part;
        merge_ready(batch);
    }
    pthread_mutex_unlock(&batch->lock);
    return NULL;
}

struct tally batch_read(const struct settings *settings, const char *const *paths, size_t count,
                        bool with_lines)
{
    size_t threads = PCS_MIN(PCS_MIN(settings->threads, count), MOST_THREADS);
    struct batch batch = {
        .settings = settings,
        .paths = paths,
        .count = count,
        .most_ahead = threads * AHEAD_PER_THREAD,
        .with_lines = with_lines,
        .progress = progress_new(&settings->cli, paths, count),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .advanced = PTHREAD_COND_INITIALIZER,
        .parts = pcs_alloc(count, sizeof(struct tally)),
    };
    /* This thread works too, so a failure to start others only costs time. */
    pthread_t others[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < threads && pthread_create(&others[started], NULL, work, &batch) == 0)
        started++;
    work(&batch);
    while (started)
        pthread_join(others[--started], NULL);

    progress_free(batch.progress);
    free(batch.parts);
    return batch.sum;
}

void tally_free(struct tally *tally)
{
    if (tally->profile)
        pcs_profile_free(tally->profile);
    if (tally->lines)
        pcs_profile_free(tally->lines);
    tally->profile = tally->lines = NULL;
}

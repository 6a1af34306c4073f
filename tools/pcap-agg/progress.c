#include "progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"

#define FIRST_AFTER (500 * PCS_MILLISECOND)
#define AGAIN_AFTER (100 * PCS_MILLISECOND)
#define ERASE_LINE "\033[K"

struct progress {
    pthread_mutex_t lock;
    const char *tool;
    size_t files;
    uint64_t total, done; /* bytes */
    uint64_t due;
    bool shown;
};

struct progress *progress_new(const struct pcs_cli *cli, const char *const *paths, size_t count)
{
    const char *terminal = getenv("TERM");
    if (cli->quiet || !isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (strcmp(paths[i], "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(paths[i], &status))
            continue;
        if (!S_ISREG(status.st_mode))
            return NULL;
        total += (uint64_t)status.st_size;
    }
    struct progress *progress = PCS_NEW(struct progress);
    *progress = (struct progress){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .tool = cli->tool,
        .files = count,
        .total = PCS_MAX(total, 1),
        .due = pcs_clock_now() + FIRST_AFTER,
    };
    return progress;
}

void progress_add(struct progress *progress, uint64_t bytes)
{
    if (!progress)
        return;
    uint64_t now = pcs_clock_now();
    pthread_mutex_lock(&progress->lock);
    progress->done = PCS_MIN(progress->done + bytes, progress->total);
    if (now >= progress->due) {
        /* The cursor goes back, so that a message overwrites the line. */
        fprintf(stderr, "%s: %.0f%% of %zu file%s" ERASE_LINE "\r", progress->tool,
                pcs_percent(progress->done, progress->total), progress->files,
                pcs_plural(progress->files));
        progress->due = now + AGAIN_AFTER;
        progress->shown = true;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_free(struct progress *progress)
{
    if (progress && progress->shown)
        fputs(ERASE_LINE, stderr);
    free(progress);
}

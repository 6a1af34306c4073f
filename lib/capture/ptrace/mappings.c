/*
 * ptrace does not report mmap, so the mappings are read from /proc, and those that have changed are
 * sent. The one that a sample's ip lies in is always checked. The others are read again as often as
 * is cheap, while the process has page faults.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/ptrace/state.h"

#define LONGEST_TRUST (100 * PCS_MILLISECOND)  /* mremap needs no fault */
#define MOST_SAVED_TIME (20 * PCS_MILLISECOND) /* for the quick changes at a program's start */

enum {
    TIME_SHARE = 40 /* reading takes one part in this many of the tracer's time */
};

struct pcs_known_mapping *pcs_mappings_from(const struct pcs_traced_process *process,
                                            uint64_t address)
{
    size_t low = 0, high = process->mappings.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (process->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < process->mappings.count ? &process->mappings.items[low] : NULL;
}

static struct pcs_known_mapping summarize(const struct pcs_perf_mmap *mmap, uint64_t faults)
{
    const uint64_t traits[] = {mmap->pgoff, mmap->inode, mmap->major,
                               mmap->minor, mmap->prot,  mmap->flags};
    return (struct pcs_known_mapping){
        .start = mmap->start,
        .end = mmap->start + mmap->len,
        .hash = pcs_hash_bytes(traits, sizeof traits),
        .path_hash = pcs_hash_bytes(mmap->path, strlen(mmap->path)),
        .is_code = mmap->prot & PROT_EXEC,
        .is_file = mmap->inode != 0,
        .faults = faults,
    };
}

/* gVisor leaves its vDSO without a name, right behind the vDSO's data. */
static void name_vdso(struct pcs_perf_mmap *mmap, uint64_t *vvar_end)
{
    if (mmap->start == *vvar_end && mmap->prot & PROT_EXEC && !mmap->inode)
        mmap->path = "[vdso]";
    if (strcmp(mmap->path, "[vvar]") == 0)
        *vvar_end = mmap->start + mmap->len;
}

/* `time` is that of the sample at hand. */
static void read_anew(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t time)
{
    struct pcs_traced_process *process = thread->process;
    const uint64_t began = pcs_clock_read(CLOCK_THREAD_CPUTIME_ID);
    process->maps_faults = process->faults;
    errno = 0;
    if (!pcs_proc_read(process->pid, thread->tid, "maps", &tracer->text) || !tracer->text.size) {
        if (errno == EACCES)
            pcs_channel_remark(tracer->channel, PCS_REMARK_UNREADABLE, thread->comm);
        return;
    }
    __typeof__(process->mappings) now = {0};
    uint64_t vvar_end = UINT64_MAX;
    struct pcs_perf_record record = pcs_tracee_record(thread, PERF_RECORD_MMAP2, 0);
    for (char *text = (char *)pcs_buffer_text(&tracer->text);
         pcs_proc_next_mapping(&text, &record.mmap);) {
        name_vdso(&record.mmap, &vvar_end);
        const struct pcs_known_mapping mapping = summarize(&record.mmap, process->faults);
        const struct pcs_known_mapping *old = pcs_mappings_from(process, mapping.start);
        if (now.count && mapping.start < now.items[now.count - 1].end)
            continue; /* they changed while they were read */
        PCS_VEC_PUSH(&now, mapping);
        if (old && old->start <= mapping.start && old->end == mapping.end &&
            old->hash == mapping.hash)
            continue;
        /* Memory where none was known is what the samples since the last reading have used. */
        const bool replaces = old && old->start < mapping.end && old->hash != mapping.hash &&
                              (old->is_file || mapping.is_file);
        const bool was_there = process->mappings.count && !mapping.is_code && !replaces;
        record.time = was_there ? process->maps_time : time - 1;
        pcs_channel_put_task(tracer->channel, &record);
    }
    PCS_VEC_FREE(&process->mappings);
    process->mappings = now;
    process->maps_time = time + 1;
    const uint64_t cost = pcs_clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    process->maps_due = PCS_MAX(process->maps_due, time - MOST_SAVED_TIME) +
                        cost * TIME_SHARE * PCS_MAX(tracer->were_running, 1U);
}

/* After a dlclose, the next library can take the very same place. */
static bool is_still_there(const struct pcs_tracee *thread, struct pcs_known_mapping *code)
{
    if (code->faults == thread->process->faults)
        return true;
    char link[80], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, thread->tid, code->start,
             code->end);
    const ssize_t size = readlink(link, path, sizeof path);
    if (size <= 0 || pcs_hash_bytes(path, (size_t)size) != code->path_hash)
        return false;
    code->faults = thread->process->faults;
    return true;
}

void pcs_mappings_anticipate(struct pcs_tracee *thread)
{
    struct pcs_known_mapping *code = pcs_mappings_from(thread->process, thread->latest_ip);
    if (code && code->is_code && code->is_file)
        is_still_there(thread, code);
}

void pcs_mappings_check(struct pcs_stop *stop)
{
    const struct pcs_traced_process *process = stop->thread->process;
    const uint64_t ip = pcs_stop_register(stop, stop->tracer->arch->ip);
    struct pcs_known_mapping *code = pcs_mappings_from(process, ip);
    stop->thread->latest_ip = ip;
    if (!code || code->start > ip || !code->is_code ||
        (code->is_file && !is_still_there(stop->thread, code)))
        read_anew(stop->tracer, stop->thread, stop->time);
}

void pcs_mappings_refresh(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t time)
{
    const struct pcs_traced_process *process = thread->process;
    if (time >= process->maps_due &&
        (process->faults != process->maps_faults || time >= process->maps_time + LONGEST_TRUST))
        read_anew(tracer, thread, time);
}

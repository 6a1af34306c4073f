/* What /proc counts of a traced thread, read often and cheaply. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/ptrace/state.h"

/* A descriptor that stays open saves most of the cost. Without one to spare, this still works. */
static const char *read_file(struct pcs_tracer *tracer, const struct pcs_tracee *thread,
                             const char *name, int *fd)
{
    enum {
        LONGEST = 1023
    };
    if (!*fd) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%u/task/%u/%s", thread->process->pid, thread->tid, name);
        const int opened = open(path, O_RDONLY);
        *fd = opened < 0 ? 0 : opened;
        if (*fd && !pcs_proc_may_keep_open(*fd)) {
            close(*fd);
            *fd = 0;
        }
    }
    if (!*fd)
        return pcs_proc_read(thread->process->pid, thread->tid, name, &tracer->text)
                   ? pcs_buffer_text(&tracer->text)
                   : "";
    tracer->text.size = 0;
    const ssize_t size = pread(*fd, pcs_buffer_reserve(&tracer->text, LONGEST), LONGEST, 0);
    tracer->text.size = size > 0 ? (size_t)size : 0;
    return pcs_buffer_text(&tracer->text);
}

bool pcs_counters_stat(struct pcs_tracer *tracer, struct pcs_tracee *thread,
                       struct pcs_proc_stat *stat)
{
    if (!pcs_proc_parse_stat(read_file(tracer, thread, "stat", &thread->timer.stat_fd), stat))
        return false;
    /* It counts no faults, so any moment may have had one. */
    if (tracer->is_in_gvisor) {
        stat->cpu = PCS_PERF_NONE;
        stat->faults = thread->timer.faults + 1;
    }
    return true;
}

struct pcs_schedstat pcs_counters_schedstat(struct pcs_tracer *tracer, struct pcs_tracee *thread)
{
    struct pcs_schedstat counts = {0};
    struct pcs_proc_stat stat;
    if (!pcs_tracer_has_schedstat(tracer)) {
        if (pcs_counters_stat(tracer, thread, &stat))
            counts.ran = (stat.user_ticks + stat.system_ticks) * tracer->cpu_time_step;
        return counts;
    }
    char *at = (char *)read_file(tracer, thread, "schedstat", &thread->timer.schedstat_fd);
    counts.ran = strtoull(at, &at, 10);
    counts.waited = strtoull(at, &at, 10);
    counts.turns = strtoull(at, &at, 10);
    return counts;
}

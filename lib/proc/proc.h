/*
 * What /proc says of tasks. A task can vanish between any two reads, so every failure here is
 * ordinary: it gives false, or an empty list.
 */
#ifndef PCS_PROC_PROC_H
#define PCS_PROC_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "perfabi/record.h"

struct pcs_proc_stat {
    char comm[64];
    char state;
    bool exiting;  /* or a zombie already */
    uint32_t ppid; /* of the process, whichever thread is asked; 0 for none */
    uint32_t threads;
    uint32_t cpu; /* on which it runs, waits to run or ran last */
    uint64_t faults;
    uint64_t user_ticks, system_ticks;
    uint64_t start_time; /* in clock ticks; it tells a task from a later one with its id */
};

struct pcs_proc_status {
    char state;
    uint32_t pid;       /* of the thread's process */
    uint32_t inner_tid; /* as the thread knows itself, in its own PID namespace */
    uint32_t uid;       /* the one that owns its new files */
    uint64_t switches;  /* how often it has left the CPU */
    uint32_t ppid, tracer;
    uint64_t pending, blocked, ignored, caught; /* signals, with bit 0 for signal 1 */
    bool is_privileged; /* it has capabilities, or an effective id that is not its real one */
};

struct pcs_proc_ids {
    uint32_t *items; /* the owner frees it */
    size_t count, capacity;
};

/* Parses the text of a `stat` file. */
PCS_MUST_CHECK bool pcs_proc_parse_stat(const char *text, struct pcs_proc_stat *stat);

/*
 * Parses the next good line of a `maps` file into what the kernel would have recorded, and moves
 * `*text` past it. The text is changed, and the path points into it. False at the end.
 */
PCS_MUST_CHECK bool pcs_proc_next_mapping(char **text, struct pcs_perf_mmap *mapping);

/* Parses the text of a `status` file. False if it names no process. */
PCS_MUST_CHECK bool pcs_proc_parse_status(const char *text, struct pcs_proc_status *status);

struct pcs_proc_syscall {
    long number; /* -1 if it waits in none, as at a page fault */
    uint64_t arguments[6];
    uint64_t sp, ip;
};

/* Parses the text of a `syscall` file. False if the thread is running. */
PCS_MUST_CHECK bool pcs_proc_parse_syscall(const char *text, struct pcs_proc_syscall *call);

/* Replaces `text` with /proc/PID/task/TID/NAME. */
PCS_MUST_CHECK bool pcs_proc_read(uint32_t pid, uint32_t tid, const char *name,
                                  struct pcs_buffer *text);

PCS_MUST_CHECK bool pcs_proc_stat(uint32_t pid, uint32_t tid, struct pcs_proc_stat *stat);
PCS_MUST_CHECK bool pcs_proc_status(uint32_t tid, struct pcs_proc_status *status);

/* Replaces `text` with the process's `maps`, even if its main thread has exited. */
PCS_MUST_CHECK bool pcs_proc_read_maps(uint32_t pid, struct pcs_buffer *text);

/* Copies a task's memory as far as it can be read, and returns how much. A denial sets EACCES. */
size_t pcs_proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);

/* Whether the process with that start time has a thread left. */
bool pcs_proc_running(uint32_t pid, uint64_t start_time);

/* Each replaces the list. */
void pcs_proc_list_processes(struct pcs_proc_ids *pids);
void pcs_proc_list_threads(uint32_t pid, struct pcs_proc_ids *tids);
void pcs_proc_list_descriptors(struct pcs_proc_ids *fds); /* of this process */

/* Whether this new descriptor is one, and leaves some to spare for the files here. */
bool pcs_proc_may_keep_open(int fd);

/* Whether /proc is mounted, and numbers tasks as this process does. */
bool pcs_proc_is_ours(void);

/*
 * The step in which a task's CPU time is counted, in nanoseconds: 1 where there is a `schedstat`.
 * gVisor has none, nor has a kernel without CONFIG_SCHED_INFO.
 */
uint64_t pcs_proc_cpu_time_step(void);

/* Whether gVisor is the kernel. Its `stat` has zeros for a task's CPU and page faults. */
bool pcs_proc_is_gvisor(void);

/* Whether some of the machine's tasks are hidden from this process. */
bool pcs_proc_in_pid_namespace(void);

/* How far this process's CLOCK_MONOTONIC is ahead of the kernel's, in a time namespace. */
int64_t pcs_proc_clock_offset(void);

#endif

/* What the parts of the tracer share. A thread can be killed at any moment, even while stopped. */
#ifndef PCS_CAPTURE_PTRACE_STATE_H
#define PCS_CAPTURE_PTRACE_STATE_H

#include <signal.h>

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/map.h"
#include "capture/ptrace/channel.h"
#include "capture/ptrace/holders.h"
#include "proc/proc.h"

struct pcs_known_mapping {
    uint64_t start, end;
    uint64_t hash, path_hash; /* the first is of all but the path, which a deletion changes */
    bool is_code, is_file;
    uint64_t faults; /* of its process, when it was last seen to be there */
};

struct pcs_traced_process {
    uint32_t pid, ppid;
    size_t threads;
    bool awaits_exec;         /* it is the command, and still a copy of the recorder */
    bool may_trace;           /* its program can call ptrace */
    bool has_ignored_signals; /* it has been sent one, or will be */
    bool has_cloned, forks_in_threads;
    siginfo_t redirected; /* on its way to the main thread, unless the number is 0 */

    PCS_VEC(struct pcs_known_mapping) mappings; /* that the recorder has been told of, in order */
    uint64_t maps_time, maps_due;               /* of the last reading, and the earliest next */
    uint64_t faults, maps_faults; /* now and at that reading; any use of a new mapping faults */
};

/* /proc/PID/task/TID/schedstat. Where there is none, only the first is known. */
struct pcs_schedstat {
    uint64_t ran, waited, turns;
};

struct pcs_thread_timer {
    int stat_fd, schedstat_fd;   /* 0 until they are opened */
    struct pcs_schedstat seen;   /* at the last look or sample */
    struct pcs_schedstat asleep; /* when it was last found asleep, at `asleep_time` */
    uint64_t asleep_time, active_time;
    uint64_t weighed;        /* its CPU time that samples stand for */
    uint64_t preempted_time; /* when the tracer or a holder took its CPU; else 0 */
    uint64_t due_time;       /* when it was interrupted for its last sample */
    uint64_t resumed_time;   /* from its last stop */
    uint64_t passed_over;    /* ticks at which it is not looked at, for each at which it is */
    uint64_t faults;
    uint32_t cpu;
    bool is_due;                   /* it has been interrupted for a sample */
    bool is_asleep;                /* and has not been asked in what */
    bool was_running;              /* at the last look */
    bool has_holder;               /* so it waits for that */
    bool is_put_off;               /* to the end of this tick */
    uint64_t samples, sample_tick; /* the second is of its last one, or of its start */
    uint64_t held_samples;   /* until it has that many, it is sampled only while its CPU is held */
    uint64_t held_tick;      /* the last at which it was looked at so */
    bool was_resumed;        /* from its last stop, which was no plain sample */
    unsigned restarts, rest; /* samples in a row that undid a call, and ticks to leave it alone */
};

enum pcs_call_state {
    PCS_CALL_FREE,
    PCS_CALL_REWOUND,  /* it is about to make the call again, or the rest of it */
    PCS_CALL_REPEATED, /* it is doing so */
    PCS_CALL_IN_DOUBT, /* it is cut short, and stays so if the signal at hand has a handler */
    PCS_CALL_SETTLED,  /* its result stands, until it makes the next call */
};

struct pcs_thread_call {
    enum pcs_call_state state;
    struct pcs_regset registers; /* as the program is to get them back */
    struct pcs_syscall first;    /* as the program made it, with its result so far */
    uint64_t began, deadline;    /* the second is 0 for none */
    int64_t expired;             /* its result at that deadline */
    uint64_t signalled_sp;       /* at the delivery of a signal whose outcome is awaited; else 0 */
    uint64_t handler_sp; /* where the signal handler began that it is followed through; else 0 */
    bool may_be_cut;
    unsigned credit; /* how many more of its calls are followed in any case */
};

struct pcs_thread_breakpoints {
    struct pcs_request planned, armed; /* each has a burst of 0 for none */
    uint64_t planned_time, armed_time;
    unsigned hits_left[PCS_BREAKPOINTS];
    bool blocks_trap; /* by its own mask, which we have changed */
    bool is_spent;    /* the registers are clear, but a hit has yet to be reported */
};

struct pcs_tracee {
    uint32_t tid;
    struct pcs_traced_process *process;
    char comm[PCS_COMM_SIZE];
    bool is_interrupted;  /* and has not stopped since */
    bool in_syscall;      /* so its next syscall-stop is an exit */
    bool must_exec;       /* anew, and untraced */
    bool must_go;         /* another tracer wants it */
    uint64_t held_until;  /* it stays stopped while others must go; 0 if it is not held */
    bool goes_after_hold; /* so it is let go, not resumed */
    uint64_t nudge_time;  /* when to interrupt it unless it has stopped again; 0 for never */
    uint64_t latest_ip;   /* of its last sample, which the next is likely to resemble */
    size_t latest_size;
    size_t stack_reach; /* how much of its stack is worth copying, if more than usual */
    struct pcs_thread_timer timer;
    struct pcs_thread_call call;
    struct pcs_thread_breakpoints breakpoints;
};

struct pcs_tracer {
    struct pcs_channel *channel;
    struct perf_event_attr attr;
    bool reads_deep; /* beyond the copy of the stack that `attr` asks for, and below it */
    const struct pcs_arch *arch;
    int64_t clock_offset;
    uint64_t period;
    bool is_sampling, is_leaving;

    struct pcs_map threads, processes; /* by tid and pid */
    struct pcs_map programs;           /* whether each can call ptrace, by a hash of its inode */
    uint64_t next_deadline;            /* of any call or held thread; 0 for none */

    uint64_t cpu_time_step;
    bool is_in_gvisor;
    int ticker; /* a timerfd */
    uint64_t ticks;
    uint64_t awake_since; /* the tracer's own last wake-up */
    size_t unseen;        /* threads that this tick has yet to look at */
    bool is_in_tick;
    struct pcs_holders holders;
    size_t running, were_running;

    struct pcs_buffer text;
};

/* A stopped thread. Its registers are read when they are first needed. */
struct pcs_stop {
    struct pcs_tracer *tracer;
    struct pcs_tracee *thread;
    uint64_t time;
    bool was_interrupted;
    bool has_registers, has_syscall, is_foreign;
    bool is_opaque; /* whether it is in a system call cannot be known */
    struct pcs_regset registers;
    struct pcs_syscall syscall;
};

static inline uint64_t pcs_tracer_now(const struct pcs_tracer *tracer)
{
    return pcs_clock_now() - (uint64_t)tracer->clock_offset;
}

/* Of two times, where 0 is never. */
static inline uint64_t pcs_sooner(uint64_t a, uint64_t b)
{
    return a && (!b || a < b) ? a : b;
}

static inline void pcs_tracer_wake_at(struct pcs_tracer *tracer, uint64_t time)
{
    tracer->next_deadline = pcs_sooner(tracer->next_deadline, time);
}

static inline bool pcs_tracer_has_schedstat(const struct pcs_tracer *tracer)
{
    return tracer->cpu_time_step == 1;
}

/* Whether only its code shows that a thread is in a system call. */
static inline bool pcs_tracer_infers_syscalls(const struct pcs_tracer *tracer)
{
    return tracer->arch->tracee->forgets_syscalls;
}

static inline uint64_t pcs_signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* Whether its threads can be woken by a signal that they then do not get. */
static inline bool pcs_process_has_false_wakeups(const struct pcs_traced_process *process)
{
    return process->has_ignored_signals || process->threads > 1;
}

/* Whether its calls' entries and exits must stop it. */
static inline bool pcs_calls_are_followed(const struct pcs_tracee *thread)
{
    return thread->call.state != PCS_CALL_FREE || thread->call.credit || thread->call.may_be_cut ||
           thread->call.handler_sp;
}

/* tracees.c: the tables of threads and processes, and their records. */

/* Adds a thread that is traced now, unless it is gone. `creator` is 0 if it was there before. */
struct pcs_tracee *pcs_tracee_add(struct pcs_tracer *tracer, uint32_t tid, uint32_t creator);
void pcs_tracee_remove(struct pcs_tracer *tracer, struct pcs_tracee *thread, bool has_exited);
/* The thread has run a new program, and has the id of its process now. Returns it. */
struct pcs_tracee *pcs_tracee_exec(struct pcs_tracer *tracer, struct pcs_tracee *thread);

/* thread.c */

void pcs_tracee_name(struct pcs_tracer *tracer, struct pcs_tracee *thread, const char *comm,
                     bool is_exec);
struct pcs_perf_record pcs_tracee_record(const struct pcs_tracee *thread, uint32_t type,
                                         uint64_t time);
void pcs_tracee_interrupt(struct pcs_tracee *thread);
/* As ptrace(2), with numbers for its pointers. */
long pcs_ptrace(int request, uint32_t tid, uintptr_t address, uintptr_t data);

/* registers.c */

/* False if it is gone, or runs a program for another processor. */
bool pcs_stop_read(struct pcs_stop *stop);
/* Completes `syscall`, where its result has replaced that argument. False if it cannot. */
bool pcs_stop_read_first_argument(struct pcs_stop *stop);
/* Only after they have been read. */
void pcs_stop_write(struct pcs_stop *stop, const struct pcs_regset *registers);
/* By DWARF's number, once they have been read. */
uint64_t pcs_stop_register(const struct pcs_stop *stop, unsigned number);

/* counters.c */

bool pcs_counters_stat(struct pcs_tracer *tracer, struct pcs_tracee *thread,
                       struct pcs_proc_stat *stat);
/* Of a running thread, `ran` is only as recent as the scheduler's last tick. */
struct pcs_schedstat pcs_counters_schedstat(struct pcs_tracer *tracer, struct pcs_tracee *thread);

/* timer.c: which threads to stop, and what their samples weigh. */

/* Begins a tick with the threads on held CPUs. Returns how many of those will stop at once. */
size_t pcs_timer_tick(struct pcs_tracer *tracer);
/*
 * Goes on with the tick, as far as the next few running threads. Returns how many of those will
 * stop at once, or 0 if one needs the tracer's own CPU for that.
 */
size_t pcs_timer_look(struct pcs_tracer *tracer, uint64_t now);
/* Takes the sample that the thread was interrupted for, unless it would be biased. */
void pcs_timer_sample(struct pcs_stop *stop);
/* Leaves the CPU time that it has used so far out of its samples. */
void pcs_timer_reset(struct pcs_tracer *tracer, struct pcs_tracee *thread);
/* Since when it has slept in the call that it was just woken from. It errs on the late side. */
uint64_t pcs_timer_slept_since(struct pcs_stop *stop);

/* sample.c */

/* Adds the registers and the stack that `attr` asks for to a sample, and sends it. */
void pcs_sample_send(struct pcs_stop *stop, uint32_t event, const struct perf_event_attr *attr,
                     struct pcs_perf_record *record);

/* mappings.c */

/* While a thread is on its way to a stop: does the likely part of the next check. */
void pcs_mappings_anticipate(struct pcs_tracee *thread);
/* Before a sample: sends the mappings anew unless the one at the ip is known to be current. */
void pcs_mappings_check(struct pcs_stop *stop);
/* After it, when the thread runs again: sends them anew if that is likely to help and is cheap. */
void pcs_mappings_refresh(struct pcs_tracer *tracer, struct pcs_tracee *thread, uint64_t time);
/* The first known mapping that ends above the address, or NULL. */
struct pcs_known_mapping *pcs_mappings_from(const struct pcs_traced_process *process,
                                            uint64_t address);

/* calls.c: keeps system calls from being cut short. */

/* At a stop outside a call's entry and exit. `signal` is about to be delivered, or is 0. */
void pcs_calls_mend(struct pcs_stop *stop, int signal);
void pcs_calls_group_stop(struct pcs_stop *stop);
/* At each clone. From the first on, another thread can take what this one was woken for. */
void pcs_calls_clone(struct pcs_tracee *creator);
void pcs_calls_enter(struct pcs_stop *stop);
void pcs_calls_exit(struct pcs_stop *stop);
/* Whether the program would get a wrong result if the tracer went now. */
bool pcs_calls_need_tracer(const struct pcs_tracee *thread);
/* The same, but for a wait that is rewound: that is whole without us, apart from its deadline. */
bool pcs_calls_must_finish(const struct pcs_tracee *thread);

/* signals.c */

/* At a signal's delivery: true if it has been sent on to another thread. */
bool pcs_signals_redirect(struct pcs_stop *stop, int signal);

/* debug_registers.c */

/* At a sample in user code: ends an old burst, and starts the planned one. */
void pcs_debug_move(struct pcs_stop *stop);
/* At the delivery of a SIGTRAP: true if it was ours, and is not to be passed on. */
bool pcs_debug_take_hit(struct pcs_stop *stop);
void pcs_debug_disarm(struct pcs_stop *stop);

/* programs.c: those that tracing would harm. */

/* Whether the program of a thread can call ptrace. */
bool pcs_program_may_trace(struct pcs_tracer *tracer, uint32_t tid);
/* At an exec: whether the kernel has withheld the program's privileges. */
bool pcs_program_lacks_privileges(struct pcs_stop *stop);
/* Before its first instruction: makes the thread repeat its exec once it goes on. */
bool pcs_program_exec_again(struct pcs_stop *stop);

#endif

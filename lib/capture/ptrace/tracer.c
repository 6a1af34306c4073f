#include "capture/ptrace/tracer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/registry.h"
#include "capture/cpus.h"
#include "capture/ptrace/stops.h"
#include "perfabi/event.h"

#define LONGEST_SPIN (60 * PCS_MICROSECOND)

enum {
    MOST_STACK_REACH = 2 << 20,
    MOST_REPORTS = 64,
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
              PTRACE_O_TRACESYSGOOD,
};

/* A pipe that it kept open would keep the recorder's pipeline from ending. */
static void close_all_but(int kept)
{
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd != kept && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
    /* That leaves 0 free to mean no descriptor. */
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
}

/* Neither the terminal nor a signal to the recorder's group may stop it or end it. */
static int stand_apart(int socket)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "pcap-tracer");
    prctl(PR_SET_TIMERSLACK, 1); /* for the deadlines of the program's calls */
    pcs_cpus_hurry_self();
    close_all_but(socket);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_NONBLOCK);
}

static int seize(struct pcs_tracer *tracer, uint32_t tid, bool awaits_exec)
{
    const int refusal = pcs_ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) == 0 ? 0 : errno;
    /* It may be ours already, as the new thread of one that is. */
    struct pcs_tracee *thread = pcs_map_pointer(&tracer->threads, tid);
    if (!thread && !(thread = pcs_tracee_add(tracer, tid, 0)))
        return refusal ? refusal : ESRCH;
    thread->process->awaits_exec = awaits_exec;
    thread->process->may_trace &= !awaits_exec;
    return 0;
}

static void start(struct pcs_tracer *tracer)
{
    tracer->is_sampling = true;
    tracer->holders.period = tracer->period;
    tracer->holders.first_tick = pcs_clock_now() + tracer->period;
    const struct itimerspec ticks = {pcs_timespec(tracer->period),
                                     pcs_timespec(tracer->holders.first_tick)};
    timerfd_settime(tracer->ticker, TFD_TIMER_ABSTIME, &ticks, NULL);
    for (size_t i = 0; i < tracer->threads.entries.count; i++)
        pcs_timer_reset(tracer, tracer->threads.entries.items[i].pointer);
}

/*
 * The kernel lets go of threads, asleep or not, at our exit. But an armed one must be disarmed, and
 * one that ignored signals keep waking could get another just before, and then see its EINTR.
 */
static void begin_leaving(struct pcs_tracer *tracer)
{
    tracer->is_sampling = false;
    tracer->is_leaving = true;
    for (size_t i = 0; i < tracer->threads.entries.count; i++) {
        struct pcs_tracee *thread = tracer->threads.entries.items[i].pointer;
        if (thread->breakpoints.armed.burst.count ||
            (thread->process->has_ignored_signals && pcs_calls_are_followed(thread)))
            pcs_tracee_interrupt(thread);
    }
}

static bool may_exit(const struct pcs_tracer *tracer)
{
    for (size_t i = 0; tracer->is_leaving && i < tracer->threads.entries.count; i++)
        if (pcs_stops_need_tracer(tracer->threads.entries.items[i].pointer))
            return false;
    return tracer->is_leaving;
}

static void serve_request(struct pcs_tracer *tracer, int socket, const struct pcs_request *request)
{
    struct pcs_tracee *thread = pcs_map_pointer(&tracer->threads, request->tid);
    if (request->kind == PCS_REQUEST_SEIZE || request->kind == PCS_REQUEST_SEIZE_COMMAND) {
        const int refusal = seize(tracer, request->tid, request->kind != PCS_REQUEST_SEIZE);
        send(socket, &refusal, sizeof refusal, MSG_NOSIGNAL);
    } else if (request->kind == PCS_REQUEST_START) {
        start(tracer);
        send(socket, &(int){0}, sizeof(int), MSG_NOSIGNAL);
    } else if (thread && request->kind == PCS_REQUEST_ARM) {
        thread->breakpoints.planned = *request;
        thread->breakpoints.planned_time = pcs_tracer_now(tracer);
    } else if (thread && request->kind == PCS_REQUEST_DEEPEN) {
        thread->stack_reach = PCS_MIN(PCS_MAX(thread->stack_reach, 8 * request->stack_size),
                                      (size_t)MOST_STACK_REACH);
    }
}

static void serve_requests(struct pcs_tracer *tracer, int socket)
{
    struct pcs_request request;
    ssize_t size;
    while ((size = recv(socket, &request, sizeof request, MSG_DONTWAIT)) > 0)
        serve_request(tracer, socket, &request);
    if (size == 0 || errno != EAGAIN)
        begin_leaving(tracer);
}

/* All are collected first, or one thread that keeps stopping could starve the others. */
static size_t serve_stops(struct pcs_tracer *tracer)
{
    struct {
        pid_t tid;
        int status;
    } reports[MOST_REPORTS];
    size_t count = 0;
    while (count < MOST_REPORTS &&
           (reports[count].tid = waitpid(-1, &reports[count].status, __WALL | WNOHANG)) > 0)
        count++;
    for (size_t i = 0; i < count; i++)
        pcs_stops_serve(tracer, (uint32_t)reports[i].tid, reports[i].status);
    return count;
}

/* A thread on another CPU stops sooner than the tracer could fall asleep and be woken again. */
static void await_stops(struct pcs_tracer *tracer, size_t count)
{
    const uint64_t until = pcs_tracer_now(tracer) + LONGEST_SPIN;
    for (size_t served = 0; served < count && pcs_tracer_now(tracer) < until;)
        served += serve_stops(tracer);
}

/* The ticks come from a timer of their own, since setting one is slow in a virtual machine. */
static void trace(struct pcs_tracer *tracer, int socket, int signals)
{
    for (bool has_more = false; has_more || !may_exit(tracer);) {
        const bool is_in_tick = tracer->is_in_tick;
        const bool is_busy = has_more || (tracer->is_sampling && is_in_tick);
        const uint64_t deadline = is_busy ? 1 : tracer->next_deadline;
        const struct timespec wait =
            pcs_timespec(deadline - PCS_MIN(deadline, pcs_tracer_now(tracer)));
        struct pollfd polled[] = {
            {.fd = signals, .events = POLLIN},
            {.fd = tracer->is_leaving ? -1 : socket, .events = POLLIN},
            {.fd = tracer->is_sampling ? tracer->ticker : -1, .events = POLLIN}};
        ppoll(polled, PCS_COUNT(polled), deadline ? &wait : NULL, NULL);
        if (!is_busy)
            tracer->awake_since = pcs_tracer_now(tracer);
        if (polled[1].revents)
            serve_requests(tracer, socket);
        struct signalfd_siginfo info;
        if (read(signals, &info, sizeof info) > 0 || has_more)
            has_more = serve_stops(tracer) == MOST_REPORTS;
        uint64_t ticks;
        if (polled[2].revents && !is_in_tick && read(tracer->ticker, &ticks, sizeof ticks) > 0)
            await_stops(tracer, pcs_timer_tick(tracer));
        const uint64_t now = pcs_tracer_now(tracer);
        if (tracer->next_deadline && now >= tracer->next_deadline)
            pcs_stops_expire(tracer, now);
        if (tracer->is_sampling && tracer->is_in_tick)
            await_stops(tracer, pcs_timer_look(tracer, now));
    }
}

void pcs_tracer_run(struct pcs_channel *channel, int socket, const struct pcs_events *events,
                    int64_t clock_offset)
{
    const struct perf_event_attr *attr = &events->list.items[0].perf.attr;
    struct pcs_tracer tracer = {.channel = channel,
                                .attr = *attr,
                                .reads_deep = !events->options.no_deep_stacks,
                                .arch = pcs_arch_host(),
                                .clock_offset = clock_offset,
                                .period = pcs_perf_clock_period(attr)};
    const int signals = stand_apart(socket);
    tracer.cpu_time_step = pcs_proc_cpu_time_step();
    tracer.is_in_gvisor = pcs_proc_is_gvisor();
    tracer.ticker = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    if (signals >= 0 && tracer.ticker >= 0)
        trace(&tracer, socket, signals);
    _exit(0);
}

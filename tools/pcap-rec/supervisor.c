#include "supervisor.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/signals.h"

#define NEVER UINT64_MAX
#define ENDING_POLL (10 * PCS_MILLISECOND)

/* timeout(1) and others signal both the process and its group. That is one request, not two. */
#define SAME_REQUEST (200 * PCS_MILLISECOND)

enum {
    /* A JVM writes its map of names as it exits, so the stream stays open for that long. */
    EXIT_GRACE_SECONDS = 2
};

struct supervisor {
    const struct rec_supervised *job;
    pthread_t thread; /* the supervisor's own */
    bool stopping, command_gone;
    uint64_t signal_time; /* of the first; 0 if there was none */

    sem_t may_finish;
    atomic_bool delivered, done;
    bool succeeded; /* like `error`, the writer's until it is joined */
    struct pcs_error *error;
};

static sigset_t awaited_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT); /* even if ignored, as it is for a script's background jobs */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    return set;
}

void rec_block_signals(bool has_command, sigset_t *previous)
{
    sigset_t set = awaited_signals();
    /* These two become failed writes. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    if (has_command)
        pcs_add_private_signals(&set);
    pthread_sigmask(SIG_BLOCK, &set, previous);
}

static void set_and_wake(struct supervisor *supervisor, atomic_bool *flag)
{
    atomic_store(flag, true);
    pthread_kill(supervisor->thread, SIGCHLD);
}

static void *write_stream(void *context)
{
    struct supervisor *supervisor = context;
    const struct rec_supervised *job = supervisor->job;
    supervisor->succeeded = job->deliver(job->context, supervisor->error);
    set_and_wake(supervisor, &supervisor->delivered);
    if (supervisor->succeeded) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += EXIT_GRACE_SECONDS;
        sem_timedwait(&supervisor->may_finish, &deadline);
        supervisor->succeeded = job->finish(job->context, supervisor->error);
    }
    set_and_wake(supervisor, &supervisor->done);
    return NULL;
}

/* `signal` is for the command. */
static void stop(struct supervisor *supervisor, int signal)
{
    if (supervisor->stopping)
        return;
    supervisor->stopping = true;
    pcs_capture_stop(supervisor->job->capture);
    if (!supervisor->command_gone)
        rec_command_end(supervisor->job->command, signal);
}

_Noreturn static void die_of_signal(struct supervisor *supervisor, int number)
{
    if (!supervisor->command_gone)
        rec_command_kill(supervisor->job->command);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    _exit(128 + number); /* a namespace's first process does not die of its own signals */
}

static bool is_from_command(const struct supervisor *supervisor, const siginfo_t *info)
{
    const struct rec_supervised *job = supervisor->job;
    const uint32_t sender = (uint32_t)info->si_pid;
    if (info->si_code != SI_USER || !sender || supervisor->command_gone)
        return false;
    if (rec_command_includes(job->command, sender))
        return true;
    /* kill(1) has ended by now. A sender that is still there should not be kept waiting. */
    return job->family && !supervisor->stopping && kill(info->si_pid, 0) != 0 && errno == ESRCH &&
           rec_family_included(job->family, sender);
}

static void take_signal(struct supervisor *supervisor, const siginfo_t *info)
{
    /* `kill 0` is the program's own business, and it may well go on. */
    if (is_from_command(supervisor, info))
        return;
    uint64_t now = pcs_clock_now();
    if (supervisor->signal_time && now - supervisor->signal_time > SAME_REQUEST)
        die_of_signal(supervisor, info->si_signo);
    if (!supervisor->signal_time)
        supervisor->signal_time = now;
    /* The terminal has sent its Ctrl-C to the command as well. */
    bool from_terminal = info->si_signo == SIGINT && info->si_code == SI_KERNEL;
    stop(supervisor, from_terminal ? 0 : info->si_signo);
}

static void wait_for_signal(struct supervisor *supervisor, uint64_t deadline)
{
    uint64_t now = pcs_clock_now(), wait = deadline - PCS_MIN(now, deadline);
    if (supervisor->stopping)
        wait = supervisor->command_gone ? NEVER : ENDING_POLL;
    struct timespec timeout = pcs_timespec(wait);
    sigset_t set = awaited_signals();
    siginfo_t info;
    if (sigtimedwait(&set, &info, &timeout) > 0 && info.si_signo != SIGCHLD)
        take_signal(supervisor, &info);
}

static void supervise(struct supervisor *supervisor)
{
    const struct rec_supervised *job = supervisor->job;
    uint64_t now = pcs_clock_now();
    uint64_t deadline = job->duration && job->duration < NEVER - now ? now + job->duration : NEVER;
    for (;;) {
        if (!supervisor->command_gone && rec_command_is_gone(job->command)) {
            supervisor->command_gone = true;
            stop(supervisor, 0);
            sem_post(&supervisor->may_finish);
        }
        if (atomic_load(&supervisor->delivered) || pcs_clock_now() >= deadline)
            stop(supervisor, SIGTERM);
        if (atomic_load(&supervisor->done) && supervisor->command_gone)
            return;
        wait_for_signal(supervisor, deadline);
    }
}

bool rec_supervise(const struct rec_supervised *job, int *status, struct pcs_error *error)
{
    struct supervisor supervisor = {
        .job = job, .thread = pthread_self(), .command_gone = !job->command, .error = error};
    sem_init(&supervisor.may_finish, 0, supervisor.command_gone);
    pthread_t writer;
    if ((errno = pthread_create(&writer, NULL, write_stream, &supervisor)) == 0) {
        supervise(&supervisor);
        pthread_join(writer, NULL);
        bool ended_by_us =
            !job->command || (!supervisor.signal_time && rec_command_was_ended(job->command));
        *status = ended_by_us ? 0 : rec_command_status(job->command);
    } else {
        pcs_error_set_errno(error, "cannot start a thread (see ulimit -u)");
    }
    sem_destroy(&supervisor.may_finish);
    return supervisor.succeeded;
}

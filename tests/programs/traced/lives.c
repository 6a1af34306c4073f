/* Signals, job control, and the births and deaths of threads and processes. */
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "check.h"

enum {
    SIGNALS = 1000
};
static atomic_int received, traps;

static void count_in_order(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == received++);
}

static void count_trap(int number)
{
    (void)number;
    traps++;
}

static void signals(void)
{
    sigaction(
        SIGRTMIN,
        &(struct sigaction){.sa_sigaction = count_in_order, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);
    signal(SIGTRAP, count_trap);
    const pid_t parent = getpid(), sender = start_child();
    for (int i = 0; sender == 0 && i < SIGNALS; i++)
        CHECK(sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = i}) == 0);
    if (sender == 0)
        _exit(0);
    for (int i = 0; i < 100; i++) {
        raise(SIGTRAP);
        compute(0.2);
    }
    CHECK(status_of(sender, 0) == 0);
    CHECK(received == SIGNALS && traps == 100);

    const pid_t doomed = start_child();
    if (doomed == 0)
        raise(SIGUSR1);
    const int status = status_of(doomed, 0);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1);
}

static struct {
    atomic_long progress, interruptions;
} * shared;

static void *make_progress(void *unused)
{
    for (;;)
        shared->progress++;
    return unused;
}

static atomic_int misdirected;

static void check_thread(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_code == SI_USER);
    misdirected += syscall(SYS_gettid) != getpid();
    received++;
}

static void *spin(void *unused)
{
    compute(1e6);
    return unused;
}

/* The main thread gets a signal for the process, but for rare races in the kernel. */
static void main_thread_signals(void)
{
    enum {
        ROUNDS = 150
    };
    int handled[2];
    CHECK(pipe(handled) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = check_thread, .sa_flags = SA_SIGINFO},
              NULL);
    const pid_t parent = getpid();
    if (start_child() == 0)
        for (char byte; read(handled[0], &byte, 1) == 1;)
            usleep(500), kill(parent, SIGUSR1);
    pthread_t thread;
    pthread_create(&thread, NULL, spin, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(write(handled[1], "", 1) == 1);
        while (received == i)
            usleep(2000);
    }
    CHECK(received == ROUNDS && misdirected <= ROUNDS / 30);
}

static void await_change(const atomic_long *value, long from)
{
    while (*value == from)
        usleep(200);
}

/* As signal(7) says, a stop makes epoll_wait fail with EINTR. That must stay so. */
static void job_control(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t job = start_child();
    if (job == 0) {
        pthread_t thread;
        setpgid(0, 0);
        pthread_create(&thread, NULL, make_progress, NULL);
        for (const int poller = epoll_create1(0);; shared->interruptions++)
            CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) == -1 && errno == EINTR);
    }
    enum {
        STOPS = 10
    };
    usleep(20000);
    for (int i = 0; i < STOPS; i++) {
        const int stop = i % 2 ? SIGSTOP : SIGTSTP;
        await_change(&shared->progress, shared->progress);
        kill(job, stop);
        const int status = status_of(job, WUNTRACED);
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == stop);
        const long progress = shared->progress;
        usleep(4000);
        CHECK(shared->progress == progress);
        kill(job, SIGCONT);
        CHECK(WIFCONTINUED(status_of(job, WCONTINUED)));
        usleep(2000);
    }
    await_change(&shared->interruptions, 0);
    CHECK(shared->interruptions <= STOPS);
    kill(job, SIGKILL);
    CHECK(WTERMSIG(status_of(job, 0)) == SIGKILL);
}

static void vfork_once(bool execs)
{
    const pid_t child = vfork(); /* NOLINT: it is what is tested */
    if (child == 0 && execs)
        execl("/proc/self/exe", "lives", "exit-7", NULL);
    if (child == 0)
        _exit(7);
    CHECK(status_of(child, 0) == W_EXITCODE(7, 0));
}

static void vforks(void)
{
    for (int i = 0; i < 40; i++)
        vfork_once(i % 2);
}

static void *compute_briefly(void *result)
{
    compute(0.1);
    return result;
}

static void *start_threads(void *unused)
{
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, compute_briefly, &i) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == &i);
    }
    return unused;
}

static void churn(void)
{
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_create(&threads[i], NULL, start_threads, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

static void exit_7(void)
{
    exit(7);
}

/* Starting one fails once an exec has begun. */
static void *keep_starting_threads(void *unused)
{
    for (pthread_t thread;;)
        if (pthread_create(&thread, NULL, compute_briefly, NULL) == 0)
            pthread_join(thread, NULL);
    return unused;
}

static void *exec_soon(void *unused)
{
    compute(3);
    execl("/proc/thread-self/exe", "lives", "exit-7", NULL);
    return unused;
}

/* The main thread is running, or has exited, and others come and go. */
static void exec_from_a_thread(void)
{
    for (int i = 0; i < 6; i++) {
        pthread_t thread;
        const pid_t child = start_child();
        if (child == 0) {
            pthread_create(&thread, NULL, keep_starting_threads, NULL);
            pthread_create(&thread, NULL, exec_soon, NULL);
            if (i % 2)
                pthread_exit(NULL);
            compute(1e6);
        }
        CHECK(status_of(child, 0) == W_EXITCODE(7, 0));
    }
}

static atomic_long counters[2];

static void *share_a_line(void *counter)
{
    sigset_t set;
    for (int round = 0; round < 100; round++) {
        for (const double end = now() + 3; now() < end;)
            for (int i = 0; i < 1000; i++)
                ++*(atomic_long *)counter;
        pthread_sigmask(SIG_BLOCK, NULL, &set);
        CHECK(sigismember(&set, SIGTRAP));
        CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGTRAP));
    }
    return NULL;
}

/* Two threads get breakpoints, while they block the signal that those raise. */
static void blocked_traps(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    signal(SIGTRAP, count_trap);
    pthread_t other;
    pthread_create(&other, NULL, share_a_line, &counters[1]);
    share_a_line(&counters[0]);
    pthread_join(other, NULL);
    CHECK(signal(SIGTRAP, SIG_DFL) == count_trap && traps == 0);
}

static void *share_until_told(void *counter)
{
    while (access("enough", F_OK) != 0)
        for (int i = 0; i < 100000; i++)
            ++*(atomic_long *)counter;
    return NULL;
}

/* Makes the file `ready`, runs until there is one called `enough`, and makes `finished`. */
static void share_a_line_until_told(void)
{
    pthread_t other;
    pthread_create(&other, NULL, share_until_told, &counters[1]);
    fclose(fopen("ready", "w"));
    share_until_told(&counters[0]);
    pthread_join(other, NULL);
    fclose(fopen("finished", "w"));
}

static void wake_seldom(void)
{
    for (int i = 0; i < 15; i++) {
        usleep(110000 + 70 * (unsigned)i);
        for (const double end = now() + 0.9; now() < end;)
            continue;
    }
}

static void ignore(int number)
{
    (void)number;
}

/* Nearly all of its time is the kernel's. */
static void take_alarms(void)
{
    signal(SIGALRM, ignore);
    ualarm(270, 270);
    const int poller = epoll_create1(0);
    for (const double end = now() + 500; now() < end;)
        epoll_wait(poller, &(struct epoll_event){0}, 1, 10);
}

static void compute_50_ms(void)
{
    for (const double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + 50;
         milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 500000; i++)
            continue;
}

static void print_user(void)
{
    printf("%d %s\n", (int)geteuid(), getenv("KEPT"));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"signals", signals},
        {"main-thread", main_thread_signals},
        {"job-control", job_control},
        {"vfork", vforks},
        {"churn", churn},
        {"exec-from-a-thread", exec_from_a_thread},
        {"blocked-traps", blocked_traps},
        {"until-told", share_a_line_until_told},
        {"wake-seldom", wake_seldom},
        {"take-alarms", take_alarms},
        {"compute-50-ms", compute_50_ms},
        {"user", print_user},
        {"exit-7", exit_7},
    };
    return run_case(cases, COUNT(cases), argv[argc > 0]);
}

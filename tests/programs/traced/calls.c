/* The system calls that a stop or an ignored signal would cut short. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "check.h"

enum wait {
    EPOLL_WAIT,
    EPOLL_PWAIT,
    SIGTIMEDWAIT,
    SEMTIMEDOP,
    IO_GETEVENTS,
    POLL,
    SELECT,
    NANOSLEEP,
    READ,
    RECV,
    RECVMSG,
    ACCEPT,
    WRITE,
    SEND,
    CONNECT,
    WAITS,
};

static const char *const names[] = {"epoll_wait",   "epoll_pwait", "sigtimedwait", "semtimedop",
                                    "io_getevents", "poll",        "select",       "nanosleep",
                                    "read",         "recv",        "recvmsg",      "accept",
                                    "write",        "send",        "connect"};

static int poller, semaphore, pair[2], idle_listener, caller;
static aio_context_t aio;
static struct sockaddr_un crowded;
static socklen_t crowded_size = sizeof crowded;

static int listen_unnamed(void)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    CHECK(listen(fd, 0) == 0);
    return fd;
}

static void remove_semaphore(void)
{
    semctl(semaphore, 0, IPC_RMID);
}

/* After this, nothing that wait_in waits for ever comes. */
static void prepare_waits(void)
{
    static const char filling[4096];
    poller = epoll_create1(0);
    CHECK((semaphore = semget(IPC_PRIVATE, 1, 0600)) >= 0);
    atexit(remove_semaphore);
    CHECK(syscall(SYS_io_setup, 1, &aio) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    while (send(pair[0], filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    idle_listener = listen_unnamed();
    CHECK(getsockname(listen_unnamed(), (struct sockaddr *)&crowded, &crowded_size) == 0);
    while (connect(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), (struct sockaddr *)&crowded,
                   crowded_size) == 0)
        continue;
    caller = socket(AF_UNIX, SOCK_STREAM, 0);
}

static int with_timeout(int fd, int option, struct timeval time)
{
    CHECK(setsockopt(fd, SOL_SOCKET, option, &time, sizeof time) == 0);
    return fd;
}

/* Returns 0 if it timed out, or else the errno. */
static int wait_in(enum wait call, long microseconds)
{
    struct timespec spec = {microseconds / 1000000, microseconds % 1000000 * 1000};
    struct timeval value = {spec.tv_sec, microseconds % 1000000};
    const int whole = (int)((microseconds + 999) / 1000);
    struct epoll_event event;
    struct io_event done;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    if (call >= READ)
        with_timeout(call == ACCEPT    ? idle_listener
                     : call == CONNECT ? caller
                                       : pair[0],
                     call >= WRITE ? SO_SNDTIMEO : SO_RCVTIMEO, value);
    subject = names[call];
    const long result = call == EPOLL_WAIT     ? epoll_wait(poller, &event, 1, whole)
                        : call == EPOLL_PWAIT  ? epoll_pwait(poller, &event, 1, whole, &set)
                        : call == SIGTIMEDWAIT ? sigtimedwait(&set, NULL, &spec)
                        : call == SEMTIMEDOP
                            ? semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &spec)
                        : call == IO_GETEVENTS ? syscall(SYS_io_getevents, aio, 1, 1, &done, &spec)
                        : call == POLL         ? poll(NULL, 0, whole)
                        : call == SELECT       ? select(0, NULL, NULL, NULL, &value)
                        : call == NANOSLEEP    ? nanosleep(&spec, NULL)
                        : call == READ         ? read(pair[0], &byte, 1)
                        : call == RECV         ? recv(pair[0], &byte, 1, 0)
                        : call == RECVMSG      ? recvmsg(pair[0], &message, 0)
                        : call == ACCEPT       ? accept(idle_listener, NULL, NULL)
                        : call == WRITE        ? write(pair[0], &byte, 1)
                        : call == SEND         ? send(pair[0], &byte, 1, 0)
                                       : connect(caller, (struct sockaddr *)&crowded, crowded_size);
    const bool fails = call == SIGTIMEDWAIT || call == SEMTIMEDOP || call >= READ;
    if (result < 0 && errno != EAGAIN)
        return errno;
    CHECK(result == (fails ? -1 : 0));
    return 0;
}

/* The kernel rounds a socket's timeout to its ticks, and may round down by one. */
static void time_out(enum wait call, long microseconds)
{
    const double began = now();
    CHECK(wait_in(call, microseconds) == 0);
    CHECK(now() - began >= (double)microseconds / 1000 - (call >= READ ? 10 : 0));
}

/* The thread is mostly on its way into a wait or out of one, where a sample would cut it. */
static void brief_waits(void)
{
    prepare_waits();
    prctl(PR_SET_TIMERSLACK, 1);
    for (enum wait call = 0; call < WAITS; call++)
        for (const double end = now() + (call == SIGTIMEDWAIT ? 60 : 8); now() < end;)
            time_out(call, 10);
}

/* If each signal began the timeout anew, none of these would end. */
static void ignored_signals(void)
{
    prepare_waits();
    signal(SIGUSR1, SIG_IGN);
    pester(SIGUSR1, 3000);
    pester(SIGWINCH, 2000);
    for (enum wait call = 0; call < WAITS; call++)
        time_out(call, 16000);
}

/* The first such signal finds a wait that nobody has seen begin. */
static void one_ignored_signal(void)
{
    prepare_waits();
    timer_t timer;
    struct sigevent how = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    CHECK(timer_create(CLOCK_MONOTONIC, &how, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 30000000}, NULL);
    time_out(EPOLL_WAIT, 60000);
}

static void do_nothing(int number)
{
    (void)number;
}

static void handled_signals(void)
{
    prepare_waits();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    pester(SIGWINCH, 500);
    pester(SIGUSR1, 4000);
    for (enum wait call = 0; call < WAITS; call++)
        CHECK(wait_in(call, 30000000) == EINTR);
}

/* Only those that gVisor treats as Linux does. */
static void simple_waits(void)
{
    poller = epoll_create1(0);
    pester(SIGWINCH, 2000);
    for (enum wait call = 0; call <= SIGTIMEDWAIT; call++)
        time_out(call, 16000);
    signal(SIGURG, do_nothing);
    pester(SIGURG, 4000);
    for (enum wait call = 0; call <= SIGTIMEDWAIT; call++)
        CHECK(wait_in(call, 30000000) == EINTR);
}

/* Makes the file `ready`, and waits amid ignored signals until there is one called `enough`. */
static void wait_until_told(void)
{
    poller = epoll_create1(0);
    pester(SIGWINCH, 300);
    fclose(fopen("ready", "w"));
    while (access("enough", F_OK) != 0)
        time_out(EPOLL_WAIT, 100000);
}

static void raise_ignored(int number)
{
    (void)number;
    raise(SIGWINCH);
}

/* The second signal stops the thread as it returns from the handler, with an EINTR that is due. */
static void signal_after_handler(void)
{
    prepare_waits();
    struct sigaction action = {.sa_handler = raise_ignored};
    sigaddset(&action.sa_mask, SIGWINCH);
    sigaction(SIGUSR1, &action, NULL);
    pester(SIGUSR1, 4000);
    for (enum wait call = 0; call < WAITS; call++)
        CHECK(wait_in(call, 30000000) == EINTR);
    char byte;
    CHECK(recv(with_timeout(pair[0], SO_RCVTIMEO, (struct timeval){0}), &byte, 1, 0) == -1 &&
          errno == EINTR);
}

#ifdef __aarch64__
/* The kernel shows a tracer another x7 at the entry and exit of a call. */
static void kept_registers(void)
{
    prepare_waits();
    signal(SIGUSR1, do_nothing);
    pester(SIGWINCH, 500);
    pester(SIGUSR1, 4000);
    for (int i = 0; i < 10; i++) {
        register long x0 __asm__("x0") = semaphore, x2 __asm__("x2") = 1;
        register struct sembuf *x1 __asm__("x1") = &(struct sembuf){0, -1, 0};
        register long x7 __asm__("x7") = 77, x8 __asm__("x8") = SYS_semop;
        __asm__ volatile("svc 0" : "+r"(x0), "+r"(x7) : "r"(x1), "r"(x2), "r"(x8) : "memory");
        const long result = x0, kept = x7;
        CHECK(result == -EINTR && kept == 77);
    }
}
#endif

/* Unlike epoll_wait, this goes on after a stop. */
static void stopped_pgetevents(void)
{
    prepare_waits();
    const pid_t parent = getpid();
    if (start_child() == 0) {
        usleep(20000);
        kill(parent, SIGSTOP);
        usleep(5000);
        kill(parent, SIGCONT);
        pause();
    }
    struct timespec time = {.tv_nsec = 80000000};
    CHECK(syscall(SYS_io_pgetevents, aio, 1, 1, &(struct io_event){0}, &time, NULL) == 0);
}

static void *keep_computing(void *unused)
{
    for (;;)
        compute(100);
    return unused;
}

/* A thread that is being sampled can take the signal that the other was woken for. */
static void beside_a_busy_thread(void)
{
    prepare_waits();
    pthread_t thread;
    pthread_create(&thread, NULL, keep_computing, NULL);
    pester(SIGWINCH, 300);
    for (int i = 0; i < 30; i++)
        time_out(EPOLL_WAIT, 10000);
}

enum {
    SIZE = 4 << 20,
    PART = SIZE / 3 + 1
};
static unsigned char pattern[SIZE], bytes[SIZE];

static void large_reads(void)
{
    const int zero = open("/dev/zero", O_RDONLY);
    struct iovec parts[] = {{bytes, PART}, {NULL, 0}, {bytes + PART, SIZE - PART}};
    for (int i = 0; i < 20; i++) {
        memset(bytes, 1, SIZE);
        CHECK((i % 2 ? read(zero, bytes, SIZE) : readv(zero, parts, 3)) == SIZE);
        CHECK(memcmp(bytes, pattern, SIZE) == 0);
    }
    for (int i = 0; i < 3; i++)
        CHECK(getrandom(bytes, SIZE, 0) == SIZE);
}

static void receive_all(int fd, bool is_socket)
{
    struct iovec parts[] = {{bytes, PART}, {bytes + PART, SIZE - PART}};
    for (int i = 0;; i++) {
        ssize_t size = 0, more = 1;
        if (is_socket)
            size = i % 2 ? recv(fd, bytes, SIZE, MSG_WAITALL)
                         : recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                                   MSG_WAITALL);
        while (!is_socket && size < SIZE && more > 0)
            size += more = read(fd, bytes + size, (size_t)(SIZE - size));
        if (size == 0)
            _exit(0);
        CHECK(size == SIZE && memcmp(bytes, pattern, SIZE) == 0);
    }
}

static void large_writes(void)
{
    for (size_t i = 0; i < SIZE; i++)
        pattern[i] = (unsigned char)(i * i >> 11);
    const int file = fileno(tmpfile());
    CHECK(write(file, pattern, SIZE) == SIZE);
    struct iovec parts[] = {{pattern, PART}, {pattern + PART, SIZE - PART}};
    pester(SIGWINCH, 1000);
    for (int is_socket = 0; is_socket <= 1; is_socket++) {
        int ends[2];
        CHECK((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
        const pid_t reader = start_child();
        close(ends[!reader]);
        if (reader == 0)
            receive_all(ends[0], is_socket);
        for (int i = 0; i < 2; i++) {
            CHECK(write(ends[1], pattern, SIZE) == SIZE);
            CHECK(writev(ends[1], parts, 2) == SIZE);
            if (!is_socket)
                continue;
            CHECK(send(ends[1], pattern, SIZE, 0) == SIZE);
            CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) == SIZE);
            CHECK(sendfile(ends[1], file, &(off_t){0}, SIZE) == SIZE);
        }
        close(ends[1]);
        CHECK(status_of(reader, 0) == 0);
    }
}

/* This one is short for a reason of its own, and comes with an ignored signal. */
static void broken_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    signal(SIGPIPE, SIG_IGN);
    if (start_child() == 0)
        _exit(read(ends[0], bytes, 1) != 1);
    close(ends[0]);
    const ssize_t size = write(ends[1], pattern, SIZE);
    CHECK(size > 0 && size < SIZE);
    CHECK(write(ends[1], pattern, 1) == -1 && errno == EPIPE);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        {"brief-waits", brief_waits},
        {"ignored-signals", ignored_signals},
        {"one-ignored-signal", one_ignored_signal},
        {"handled-signals", handled_signals},
        {"simple-waits", simple_waits},
        {"signal-after-handler", signal_after_handler},
        {"stopped-pgetevents", stopped_pgetevents},
        {"until-told", wait_until_told},
        {"beside-a-busy-thread", beside_a_busy_thread},
        {"large-reads", large_reads},
        {"large-writes", large_writes},
        {"broken-pipe", broken_pipe},
#ifdef __aarch64__
        {"kept-registers", kept_registers},
#endif
    };
    return run_case(cases, COUNT(cases), argv[argc > 0]);
}

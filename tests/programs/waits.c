/*
 * Threads that wait in known ways. Each has its own name, and the mode `known` prints how long
 * each wait really took, in nanoseconds, as JSON.
 * usage: waits known|states|deadlock|contend
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
#define MS 1000000L

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static cpu_set_t allowed;
static int channel[2];
static volatile long timer_time, mutex_time, pipe_time, endless_since, sink;

static long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static long now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* Moves to the CPU of that rank among the allowed ones. */
static void move_to(int rank)
{
    rank %= CPU_COUNT(&allowed);
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || rank-- > 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

FUNCTION void *wait_for_timer(void *unused)
{
    for (int i = 0; i < 6; i++) {
        move_to(i);
        long began = now();
        usleep(100 * 1000);
        timer_time += now() - began;
    }
    return unused;
}

FUNCTION void *wait_for_mutex(void *unused)
{
    long began = now();
    pthread_mutex_lock(&first);
    mutex_time = now() - began;
    pthread_mutex_unlock(&first);
    return unused;
}

FUNCTION void *wait_for_pipe(void *unused)
{
    char byte;
    for (int i = 0; i < 2; i++) {
        long began = now();
        sink += read(channel[0], &byte, 1);
        pipe_time += now() - began;
        move_to(i);
    }
    return unused;
}

FUNCTION void *wait_for_ever(void *unused)
{
    endless_since = now();
    pause();
    sink++;
    return unused;
}

FUNCTION void feed_pipe(void)
{
    sink += write(channel[1], "x", 1);
}

FUNCTION void release_mutex(void)
{
    sink += pthread_mutex_unlock(&first);
}

static pthread_t start(void *(*function)(void *), const char *name)
{
    pthread_t thread;
    pthread_setname_np(pthread_self(), name); /* for the new thread to inherit */
    pthread_create(&thread, NULL, function, NULL);
    pthread_setname_np(pthread_self(), "main");
    return thread;
}

static void known(void)
{
    sink += pipe(channel);
    pthread_mutex_lock(&first);
    start(wait_for_ever, "endless");
    pthread_t threads[] = {start(wait_for_timer, "timer"), start(wait_for_mutex, "mutex"),
                           start(wait_for_pipe, "pipe")};
    for (int i = 0; i < 2; i++) {
        usleep(200 * 1000);
        feed_pipe();
    }
    usleep(200 * 1000);
    release_mutex();
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    printf("{\"wait_for_timer\": %ld, \"wait_for_mutex\": %ld, \"wait_for_pipe\": %ld, "
           "\"wait_for_ever\": %ld}\n",
           timer_time, mutex_time, pipe_time, now() - endless_since);
}

static int nap(void *unused)
{
    (void)unused;
    return usleep(100 * 1000);
}

/* Until its child has gone, the parent of a vfork sleeps uninterruptibly, as for a disk. */
FUNCTION void wait_for_vfork(void)
{
    static char stack[1 << 16];
    waitpid(clone(nap, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL), NULL, 0);
    sink++;
}

FUNCTION void wait_for_continue(void)
{
    raise(SIGSTOP);
    _exit(0);
}

static void states(void)
{
    wait_for_vfork();
    pid_t child = fork();
    if (child == 0)
        wait_for_continue();
    waitpid(child, NULL, WUNTRACED);
    nap(NULL);
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
}

FUNCTION void lock_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
    char scratch[200];
    snprintf(scratch, sizeof scratch, "%ld", now());
    pthread_mutex_lock(one);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(other);
    sink += scratch[0];
}

FUNCTION void *lock_forwards(void *unused)
{
    lock_both(&first, &second);
    sink++;
    return unused;
}

FUNCTION void *lock_backwards(void *unused)
{
    lock_both(&second, &first);
    sink++;
    return unused;
}

FUNCTION void deadlock(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start(lock_forwards, "forwards");
    pthread_join(start(lock_backwards, "backwards"), NULL);
    sink++;
}

FUNCTION void *spin(void *unused)
{
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < 300 * MS)
        for (int i = 0; i < 1000 * 1000; i++)
            sink++;
    return unused;
}

static void contend(void)
{
    move_to(0);
    pthread_t one = start(spin, "spin"), other = start(spin, "spin");
    pthread_join(one, NULL);
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    alarm(60);
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (strcmp(mode, "known") == 0)
        known();
    else if (strcmp(mode, "states") == 0)
        states();
    else if (strcmp(mode, "deadlock") == 0)
        deadlock();
    else if (strcmp(mode, "contend") == 0)
        contend();
    else
        return 2;
    return 0;
}

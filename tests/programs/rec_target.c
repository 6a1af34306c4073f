/*
 * Processes to attach to: rec_target WHAT COUNT. Each writes the address of `counted` to the file
 * "ready" once it is set up, so that a breakpoint there counts its work exactly.
 *   threads   COUNT sleeping threads and a spinning one, under awkward names
 *   headless  the same, and the main thread exits
 *   births    starts threads and children until SIGUSR1; then each writes `counted` COUNT times
 *   hits      at SIGUSR1, writes `counted` COUNT times from under 24 KB of stack
 *   mappings  at SIGUSR1, makes COUNT mappings and renames itself; at the next, spins
 *   spawn     runs ./alpha and ./beta by turns, COUNT times in all
 */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_BIRTHS = 500
};

volatile long counted;
static long count;
static int gate[2];
static volatile int born_enough;
static sigset_t go;

static void tell(const char *file)
{
    FILE *out = fopen(file, "w");
    fprintf(out, "%p\n", (void *)&counted);
    fclose(out);
}

static void wait_for_go(const char *file)
{
    int number;
    tell(file);
    sigwait(&go, &number);
}

static pthread_t start(void *(*function)(void *), void *context)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &small, function, context) != 0)
        abort();
    return thread;
}

__attribute__((noinline)) static void *spin(void *name)
{
    if (name)
        prctl(PR_SET_NAME, name);
    if (name)
        tell("ready");
    for (;;)
        counted++;
}

static void *write_after_gate(void *unused)
{
    char none;
    if (read(gate[0], &none, 1) == 0)
        for (long i = 0; i < count; i++)
            counted = i;
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

/* With a `list`, every fourth birth is a child process, whose pid goes there. */
static void *give_birth(void *list)
{
    pthread_t threads[MOST_BIRTHS];
    long born = 0;
    for (; born < MOST_BIRTHS && !born_enough; born++) {
        threads[born] = start(write_after_gate, NULL);
        pid_t child = list && born % 4 == 0 ? fork() : -1;
        if (child == 0) {
            close(gate[1]);
            write_after_gate(NULL);
            _exit(0);
        }
        if (child > 0)
            fprintf(list, "%d\n", child);
        usleep(300);
    }
    for (long i = 0; i < born; i++)
        pthread_join(threads[i], NULL);
    return (void *)born;
}

/* The scan reaches one parent early and the other late, so only some births inherit. */
static void births(void)
{
    FILE *children = fopen("children", "w");
    pthread_t early = start(give_birth, NULL);
    for (int i = 0; i < 200; i++)
        start(sleep_for_ever, NULL);
    pthread_t late = start(give_birth, children);
    wait_for_go("ready");
    born_enough = 1;
    close(gate[1]);
    void *first, *second;
    pthread_join(early, &first);
    pthread_join(late, &second);
    while (wait(NULL) > 0)
        ;
    fclose(children);
    printf("%ld\n", (long)first + (long)second);
}

__attribute__((noinline)) static void hits(void)
{
    volatile unsigned char ballast[24 << 10];
    for (size_t i = 0; i < sizeof ballast; i++) /* the kernel copies only pages that are present */
        ballast[i] = 0;
    wait_for_go("ready");
    for (long i = ballast[0]; i < count; i++) {
        counted = i;
        if (i % 16 == 0)
            usleep(200);
    }
    tell("done");
}

static void mappings(void)
{
    wait_for_go("ready");
    for (long i = 0; i < count; i++)
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    prctl(PR_SET_NAME, "renamed in the dark");
    wait_for_go("done");
    spin(NULL);
}

static void spawn(void)
{
    for (long i = 0; i < count; i++) {
        char *arguments[] = {i % 2 ? "./alpha" : "./beta", NULL};
        pid_t child;
        if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, arguments + 1) != 0)
            abort();
        if (i)
            wait(NULL);
    }
    wait(NULL);
}

static void threads(int headless)
{
    prctl(PR_SET_NAME, "a) R 1 (b\nc");
    for (long i = 0; i < count; i++)
        start(sleep_for_ever, NULL);
    start(spin, "spin) er");
    if (headless)
        pthread_exit(NULL);
    pause();
}

int main(int argc, char **argv)
{
    if (argc != 3 || pipe(gate) != 0)
        return 0;
    alarm(120);
    count = strtol(argv[2], NULL, 10);
    sigaddset(&go, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &go, NULL);
    if (strcmp(argv[1], "births") == 0)
        births();
    else if (strcmp(argv[1], "hits") == 0)
        hits();
    else if (strcmp(argv[1], "mappings") == 0)
        mappings();
    else if (strcmp(argv[1], "spawn") == 0)
        spawn();
    else
        threads(strcmp(argv[1], "headless") == 0);
    return 0;
}

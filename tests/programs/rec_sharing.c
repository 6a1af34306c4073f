/*
 * Threads that share a cache line, for SECONDS: rec_sharing HOW SECONDS
 *   neighbours  two threads add to neighbouring fields, then load an unrelated variable
 *   rare        one reads a field all the time, and another writes its neighbour 100 times a second
 *   shared      the same between two processes, which map one memfd at different addresses
 *   held        `rare`, with all the writer's watchpoints taken, as a debugger would take them
 * It prints "ready" once it runs, and at the end how many rounds it made.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct line {
    _Alignas(64) volatile long left;
    volatile long right;
    volatile long unused[3];
    volatile int spare, seldom; /* at 40 and 44 */
};

struct line stats, unrelated;

struct job {
    struct line *line;
    volatile long *field;
    volatile long *stop;
    int hold;
    long rounds;
};

static void *add_all_the_time(void *context)
{
    struct job *job = context;
    volatile long *field = job->field, *stop = job->stop;
    long rounds = 0;
    for (; !*stop; rounds++) {
        for (int i = 0; i < 1000; i++) {
            __atomic_fetch_add(field, 1, __ATOMIC_RELAXED);
            (void)unrelated.left;
        }
    }
    job->rounds = rounds;
    return NULL;
}

static void *read_all_the_time(void *context)
{
    struct job *job = context;
    volatile long *field = job->field, *stop = job->stop;
    long rounds = 0;
    for (; !*stop; rounds++)
        for (int i = 0; i < 1000; i++)
            (void)(*field + *field + *field + *field);
    job->rounds = rounds;
    return NULL;
}

static void take_watchpoints(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = HW_BREAKPOINT_W,
                                   .bp_addr = (uintptr_t)&unrelated,
                                   .bp_len = 8,
                                   .exclude_kernel = 1};
    for (int i = 0; i < 4; i++)
        syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static void *write_seldom(void *context)
{
    struct job *job = context;
    if (job->hold)
        take_watchpoints();
    for (int value = 0; !*job->stop; value++) {
        job->line->seldom = value;
        usleep(10000);
    }
    return NULL;
}

static struct line *map_lines(int fd)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    double seconds = strtod(argv[2], NULL);
    alarm((unsigned)seconds + 30);
    int fd = memfd_create("lines", 0);
    if (ftruncate(fd, 4096) != 0)
        return 2;
    struct line *mapped = map_lines(fd);
    int contend = strcmp(argv[1], "neighbours") == 0, apart = strcmp(argv[1], "shared") == 0;
    struct line *line = apart ? mapped : &stats;
    struct job first = {line, &line->left, &mapped[8].left, 0, 0};
    struct job second = {line, &line->right, first.stop, strcmp(argv[1], "held") == 0, 0};

    pthread_t threads[2];
    if (apart && fork() == 0) {
        alarm((unsigned)seconds + 30);
        second.line = map_lines(fd);
        second.stop = &second.line[8].left;
        munmap(mapped, 4096);
        if (mmap(mapped, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == mapped)
            write_seldom(&second);
        return 0;
    }
    pthread_create(&threads[0], NULL, contend ? add_all_the_time : read_all_the_time, &first);
    if (!apart)
        pthread_create(&threads[1], NULL, contend ? add_all_the_time : write_seldom, &second);
    puts("ready");
    fflush(stdout);
    usleep((useconds_t)(seconds * 1e6));
    *first.stop = 1;
    pthread_join(threads[0], NULL);
    if (apart)
        wait(NULL);
    else
        pthread_join(threads[1], NULL);
    printf("%ld\n", first.rounds + second.rounds);
    return 0;
}

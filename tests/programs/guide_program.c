/* Stands for the programs of docs/guide.md: THREADS threads count for 150 ms of CPU time each. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#ifndef THREADS
#define THREADS 1
#endif

static atomic_long counters[THREADS];

static void *count(void *counter)
{
    struct timespec used = {0};
    while (used.tv_nsec < 150000000) {
        for (int i = 0; i < 1000000; i++)
            ++*(atomic_long *)counter;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

int main(void)
{
    alarm(60);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, &counters[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

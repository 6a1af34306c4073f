/*
 * Works on a variable in .bss, runs the shell command in its argument, and works on another.
 * FIRST and SECOND name the two functions.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef FIRST
#define FIRST before
#define SECOND after
#endif

/* So large that it goes on in anonymous memory behind the file's. */
long early_counts[4096];
long late_count;

#define WORK(name, variable)                                                                       \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)                           \
            for (int i = 0; i < 100000; i++)                                                       \
                __atomic_fetch_add(&(variable), 1, __ATOMIC_RELAXED);                              \
    }

WORK(FIRST, early_counts[4000])
WORK(SECOND, late_count)

int main(int argc, char **argv)
{
    alarm(60);
    FIRST();
    if (argc > 1 && system(argv[1]) != 0)
        return 1;
    SECOND();
    return 0;
}

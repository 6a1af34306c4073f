/* Writes `watched` 25 times, touches 100 pages, sleeps 5 times; given an argument, misses the
 * cache. */
#include <stdlib.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    SLOTS = 1 << 22
};

volatile long watched;
static volatile char pages[100 * PAGE] __attribute__((aligned(PAGE)));

__attribute__((noinline)) static void scatter(void)
{
    volatile long *table = calloc(SLOTS, sizeof *table);
    for (unsigned long i = 0, at = 1; table && i < 10UL * SLOTS; i++) {
        at = at * 6364136223846793005U + 1;
        table[at >> 42]++;
    }
    free((void *)table);
}

int main(int argc, char **argv)
{
    (void)argv;
    alarm(60);
    for (int i = 0; i < 25; i++)
        watched = i;
    for (size_t i = 0; i < sizeof pages; i += PAGE)
        pages[i] = 1;
    for (int i = 0; i < 5; i++)
        usleep(100);
    if (argc > 1)
        scatter();
    return 0;
}

/* Spends PERCENT of its work in one function and the rest in another. usage: PERCENT MILLISECONDS
 */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long state = 1;

static inline void work(long steps, unsigned long increment)
{
    unsigned long value = state;
    while (steps-- > 0)
        value = value * 6364136223846793005UL + increment;
    state = value;
}

__attribute__((noinline)) static void suspect(long steps)
{
    work(steps, 1);
}

__attribute__((noinline)) static void bystander(long steps)
{
    work(steps, 3);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long percent = strtol(argv[1], NULL, 10), milliseconds = strtol(argv[2], NULL, 10);
    while (clock() / (CLOCKS_PER_SEC / 1000) < milliseconds) {
        /* Rounds of uneven length, so that the timer cannot fall into step with them. */
        long steps = 500 + (long)(state >> 54);
        suspect(steps * percent);
        bystander(steps * (100 - percent));
    }
    return 0;
}

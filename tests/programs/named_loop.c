/* Spends a tenth of a second in one function, which -DNAME=... names. */
#include <time.h>

#ifndef NAME
#define NAME spin
#endif

volatile long turns;

__attribute__((noinline)) void NAME(void)
{
    for (int i = 0; i < 1000000; i++)
        turns++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        NAME();
    return 0;
}

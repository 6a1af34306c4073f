/* Spends about a tenth of a second in two functions, libc, the vDSO, the kernel and a child. */
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

__attribute__((noinline)) static void compute(void)
{
    for (int i = 0; i < 3000; i++)
        sink += sqrt(i);
}

__attribute__((noinline)) static void call_out(void)
{
    struct timespec now;
    for (int i = 0; i < 30; i++) {
        sink += strtod("3.14159e10", NULL) + getppid();
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

int main(void)
{
    alarm(60);
    pid_t child = fork();
    while (clock() < CLOCKS_PER_SEC / 20) {
        compute();
        call_out();
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    return 0;
}

/* Two processes on one CPU pass a byte back and forth. Prints the nanoseconds per round trip. */
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUND_TRIPS = 30000
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int pass_on(int from, int to)
{
    char byte;
    for (int i = 0; i < ROUND_TRIPS; i++) {
        if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
            return 1;
    }
    return 0;
}

int main(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    int ping[2], pong[2];
    if (sched_setaffinity(0, sizeof here, &here) || pipe(ping) || pipe(pong))
        return 1;
    if (fork() == 0)
        _exit(pass_on(ping[0], pong[1]));

    double began = now();
    if (write(ping[1], "x", 1) != 1 || pass_on(pong[0], ping[1]))
        return 1;
    printf("%.0f\n", (now() - began) / ROUND_TRIPS);
    return wait(NULL) < 0;
}

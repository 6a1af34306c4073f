/*
 * Spins at the bottom of stacks that are hard to unwind, and prints each one's depth as libgcc's
 * unwinder finds it: "spin_in_handler 9".
 */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static

static volatile long sink;

#define SPINNER(name)                                                                              \
    FUNCTION void name(void)                                                                       \
    {                                                                                              \
        static void *frames[4096];                                                                 \
        dprintf(STDOUT_FILENO, #name " %d\n", backtrace(frames, 4096));                            \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)                          \
            for (int i = 0; i < 1000 * 1000; i++)                                                  \
                sink++;                                                                            \
    }

SPINNER(spin_in_recursion)
SPINNER(spin_in_handler)
SPINNER(spin_in_child)
SPINNER(spin_too_deep)

/* Each level takes 48 bytes of stack. */
FUNCTION void recurse(int depth, void (*bottom)(void))
{
    volatile char locals[32];
    locals[0] = 1;
    if (depth)
        recurse(depth - 1, bottom);
    else
        bottom();
    sink += locals[0];
}

FUNCTION void on_signal(int number)
{
    recurse(number, spin_in_handler);
    sink++;
}

FUNCTION void send_signal(void)
{
    sink += raise(SIGUSR1);
}

int main(void)
{
    alarm(60);
    signal(SIGUSR1, on_signal);
    recurse(24 * 1024 / 48, spin_in_recursion);
    recurse(3, send_signal);
    recurse(3000, spin_too_deep);
    if (fork() == 0) {
        recurse(5, spin_in_child);
        _exit(0);
    }
    return wait(NULL) < 0;
}

/*
 * entries calls|faults: enters the kernel every few microseconds for half a second, once the file
 * `go` exists. Prints the percentage of its CPU time that this takes, by its own clock.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "check.h"

enum {
    PAGES = 256
};

/* Anything longer has included a stop or another thread's turn. */
static const double longest = 0.05;

int main(int argc, char **argv)
{
    const size_t page = (size_t)getpagesize();
    const bool faults = strcmp(argv[argc > 1], "faults") == 0;
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (access("go", F_OK) != 0)
        usleep(1000);
    double outside = 0, inside = 0;
    for (size_t i = 0; outside + inside < 500; i++) {
        const double began = now();
        double entered;
        while ((entered = now()) < began + (faults ? 0.01 : 0.004))
            continue;
        if (faults)
            memory[i % PAGES * page] = 1;
        else
            syscall(SYS_getppid);
        const double left = now();
        if (left - began < longest) {
            outside += entered - began;
            inside += left - entered;
        }
        if (faults && i % PAGES == 0)
            madvise((void *)memory, PAGES * page, MADV_DONTNEED);
    }
    printf("%.1f\n", 100 * inside / (outside + inside));
    return 0;
}

/*
 * Runs generated code and describes it in /tmp/perf-PID.map, as JIT compilers do.
 * Usage: jit early|exit|late|reuse|never
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
static char map_path[64];

static void describe(const void *code, const char *name)
{
    FILE *map = fopen(map_path, "a");
    if (!map)
        _exit(1);
    fprintf(map, "0x%016lx 0x%zx %s\n", (unsigned long)code, sizeof count_down, name);
    fclose(map);
}

static void run(void *code)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        ((void (*)(uint64_t))code)(1000000);
}

int main(int argc, char **argv)
{
    alarm(60);
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || code == MAP_FAILED)
        return 2;
    memcpy(code, count_down, sizeof count_down);
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());

    if (strcmp(argv[1], "early") == 0 || strcmp(argv[1], "reuse") == 0) {
        describe(code, "overridden");
        describe(code, "int Hot.run(int, long)");
    }
    run(code);
    if (strcmp(argv[1], "exit") == 0) {
        usleep(300000); /* lets the recorder catch up, so that it has written the samples */
        describe(code, "int Hot.run(int, long)");
    } else if (strcmp(argv[1], "reuse") == 0 || strcmp(argv[1], "late") == 0) {
        usleep(300000);
        describe(code, "successor");
        run(code);
    }
    puts(map_path);
    return 0;
}

/*
 * Lets a program print a stream of itself in JSON Lines: its true mappings, and a sample at each
 * place that it chooses. A sample's thread is named after what the source says it should resolve
 * to.
 */
#ifndef PROBE_H
#define PROBE_H

#include <stdio.h>

static int probe_count;

static void probe_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4400]; maps && fgets(line, sizeof line, maps);) {
        unsigned long start, end, offset, inode;
        char prot[5], path[4096] = "//anon";
        if (sscanf(line, "%lx-%lx %4s %lx %*s %lu %4095[^\n]", &start, &end, prot, &offset, &inode,
                   path) >= 5)
            printf("{\"type\":\"mmap2\",\"pid\":1,\"tid\":1,\"start\":\"%#lx\",\"len\":\"%#lx\","
                   "\"pgoff\":\"0x%lx\",\"ino\":%lu,\"prot\":\"%.3s\",\"path\":\"%s\"}\n",
                   start, end - start, offset, inode, prot, path);
    }
    if (maps)
        fclose(maps);
}

static void probe_begin(void)
{
    puts("{\"type\":\"event\",\"id\":0,\"name\":\"cpu-clock\",\"unit\":\"ns\"}");
    probe_mappings();
}

/* A sample at the call of this function. `data` may be NULL. */
__attribute__((noinline)) static void probe(const char *expected, int line,
                                            const volatile void *data)
{
    int tid = ++probe_count + 1;
    printf("{\"type\":\"comm\",\"pid\":1,\"tid\":%d,\"name\":\"%s:%d\"}\n", tid, expected, line);
    printf("{\"type\":\"sample\",\"event\":0,\"pid\":1,\"tid\":%d,\"period\":1,\"ip\":\"%p\"", tid,
           (void *)((char *)__builtin_return_address(0) - 1));
    if (data)
        printf(",\"addr\":\"%#lx\",\"size\":1", (unsigned long)data);
    puts("}");
}

/* `expected` is "OUTER;INLINED VARIABLE FILE". The barrier prevents a tail call. */
#define PROBE(expected, data)                                                                      \
    do {                                                                                           \
        probe(expected, __LINE__, data);                                                           \
        __asm__ volatile("" ::: "memory");                                                         \
    } while (0)

#define INLINED static inline __attribute__((always_inline))

#endif

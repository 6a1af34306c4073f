/*
 * Each CASE is a function that spends its time on one locked access, and prints its own name and
 * the field that this should be called; "-" is no name.
 */
#include <stdio.h>

#define ROUNDS 1000000

#define CASE(name, field, parameters, statement)                                                   \
    LINKAGE __attribute__((noinline)) void name parameters                                         \
    {                                                                                              \
        puts(#name "\t" field);                                                                    \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            statement;                                                                             \
        }                                                                                          \
    }

#ifdef __cplusplus
#define LINKAGE extern "C"
#else
#define LINKAGE
#endif

#define BUMP(place) __sync_fetch_and_add(&(place), 1)

/* The optimizer cannot know what comes out. */
static void *volatile laundered;
#define HIDDEN(pointer) (laundered = (pointer), (__typeof__(pointer))laundered)

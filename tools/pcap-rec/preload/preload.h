/*
 * libpcap-alloc.so, which pcap-rec --alloc preloads. It must leave the program's heap exactly as it
 * would have been, so it calls nothing that allocates, not even dlsym. It has no thread-local
 * variables either: they would enlarge a table that each new thread takes from malloc.
 */
#ifndef PCS_PRELOAD_H
#define PCS_PRELOAD_H

#include <stdbool.h>

#include "heap/log.h"

#pragma GCC visibility push(hidden)

/* The linker's bounds of this library. */
__attribute__((visibility("hidden"))) extern const char __ehdr_start[], _end[];

static inline bool is_in_library(uintptr_t address)
{
    return address - (uintptr_t)__ehdr_start < (uintptr_t)(_end - __ehdr_start);
}

/* symbols.c */

enum scope {
    BEFORE_US, /* the program itself, whose definitions take the place of ours */
    AFTER_US,
    ANYWHERE,
};

/* The first function of this name in the order of loading, or NULL. */
void *find_function(const char *name, enum scope scope);

/* callers.c */

/* The registers as they will be when a function has returned. */
struct caller {
    uintptr_t ip, sp, fp;
};

#define CALLER()                                                                                   \
    (&(struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),    \
                      *(uintptr_t *)__builtin_frame_address(0)})

struct site {
    enum pcs_heap_call call;
    uint32_t depth;
    uint64_t hash;
    uint64_t callers[PCS_HEAP_DEPTH];
};

/* Completes a site that has its call. False if one of our hooks is a caller, and will log it. */
bool find_callers(const struct caller *caller, struct site *site);

/* After code was unloaded. */
void forget_frame_rules(void);

/* frame_rules.c */

/* How to get from a return address to the next. Offsets are in words. */
struct frame_rule {
    uint32_t cfa_offset; /* 0 if there is no way */
    uint32_t saved_fp;   /* below the CFA; 0 if the function leaves the frame pointer alone */
    bool cfa_from_fp;
    bool saves_others; /* registers beside the frame pointer, as optimized code does */
};

void prepare_frame_rules(void);
struct frame_rule find_frame_rule(uintptr_t return_address);

/* writer.c */

/* Finds the recorder's log. Until then, and without one, nothing is logged. */
void open_log(bool has_own_malloc);

/* Returns `object`, which may be NULL. */
void *log_alloc(enum pcs_heap_call call, void *object, size_t size, const struct caller *caller);
void log_free(void *object);

#pragma GCC visibility pop

#endif

/* What a process must know of its own processor to walk its stack and to stamp events cheaply. */
#ifndef PCS_ARCH_NATIVE_H
#define PCS_ARCH_NATIVE_H

#include <pthread.h>
#include <stdint.h>

/*
 * Registers go by DWARF's numbers. PCS_NATIVE_TICKS stays 0 where there is no counter.
 * PCS_NATIVE_THREAD differs among the live threads of a process, and is never 0.
 */
#ifdef __x86_64__
#define PCS_NATIVE_CAN_WALK 1 /* a call pushes its return address right below the CFA */
#define PCS_NATIVE_FP 6
#define PCS_NATIVE_SP 7
#define PCS_NATIVE_TICKS() ((uint64_t)__builtin_ia32_rdtsc())
#define PCS_NATIVE_THREAD()                                                                        \
    __extension__({                                                                                \
        uint64_t self;                                                                             \
        __asm__("mov %%fs:0, %0" : "=r"(self));                                                    \
        self;                                                                                      \
    })
#else
#define PCS_NATIVE_CAN_WALK 0
#define PCS_NATIVE_FP (-1)
#define PCS_NATIVE_SP (-2)
#define PCS_NATIVE_TICKS() UINT64_C(0)
#define PCS_NATIVE_THREAD() ((uint64_t)pthread_self())
#endif

#endif

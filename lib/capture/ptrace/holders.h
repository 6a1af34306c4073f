/*
 * Keeps a thread where a timer has found it, until the tracer has interrupted it.
 *
 * An interrupt takes microseconds to reach another CPU, and a thread that enters the kernel
 * meanwhile stops there. Frequent system calls or page faults would so draw nearly all samples. A
 * holder is a thread of the tracer's that sleeps on the other CPU. Its own timer wakes it right
 * after each tick, and it keeps that CPU for as long as the tracer asks.
 */
#ifndef PCS_CAPTURE_PTRACE_HOLDERS_H
#define PCS_CAPTURE_PTRACE_HOLDERS_H

#include <stdatomic.h>

#include "base/map.h"

enum {
    PCS_MOST_HELD = 4 /* at one tick; more would wait long for each other's samples */
};

struct pcs_holder;

/* Its threads use it until the process exits. Times are those of CLOCK_MONOTONIC. */
struct pcs_holders {
    uint64_t first_tick, period;
    _Atomic uint64_t delay; /* of the holders, so that they and the tracer are awake together */
    struct pcs_map by_cpu;
    struct pcs_holder *invited[PCS_MOST_HELD];
    size_t invited_count;
};

/*
 * Keeps a holder on that CPU for a while. False if none was ready for the latest tick: it is new,
 * cannot be started, or is kept out by a real-time thread.
 */
bool pcs_holders_want(struct pcs_holders *holders, uint32_t cpu, bool is_busy);

/* Chooses the CPUs to hold at the next tick. They take turns, and busy ones get more. */
void pcs_holders_invite(struct pcs_holders *holders);

/* `lateness` is how long ago the CPU was taken from its thread. */
typedef void pcs_holders_visitor(void *context, uint32_t cpu, uint64_t lateness);

/* At a tick: calls `visit` for each invited CPU while that is held. */
void pcs_holders_visit(struct pcs_holders *holders, pcs_holders_visitor *visit, void *context);

#endif

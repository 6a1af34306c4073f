/* The clock that stamps an event's records unless it asks for another. No system call reads it. */
#ifndef PCS_INGEST_PERF_CLOCK_H
#define PCS_INGEST_PERF_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* How far it is ahead of CLOCK_MONOTONIC, modulo 2^64. It takes milliseconds, and may be denied. */
bool pcs_perf_clock_skew(uint64_t *skew);

#endif

/* Time, always in nanoseconds. */
#ifndef PCS_BASE_CLOCK_H
#define PCS_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PCS_MICROSECOND UINT64_C(1000)
#define PCS_MILLISECOND UINT64_C(1000000)
#define PCS_SECOND UINT64_C(1000000000)

static inline uint64_t pcs_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * PCS_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec pcs_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / PCS_SECOND), (long)(time % PCS_SECOND)};
}

static inline uint64_t pcs_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return pcs_nanoseconds(now);
}

static inline uint64_t pcs_clock_now(void)
{
    return pcs_clock_read(CLOCK_MONOTONIC);
}

#endif

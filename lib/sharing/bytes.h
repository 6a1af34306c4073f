/* Sets of a cache line's bytes, as masks. */
#ifndef PCS_SHARING_BYTES_H
#define PCS_SHARING_BYTES_H

#include "sharing/cacheline.h"

__extension__ typedef unsigned __int128 pcs_bytes;

_Static_assert(sizeof(pcs_bytes) * 8 == PCS_LONGEST_CACHELINE, "a bit for each byte");

#define PCS_ALL_BYTES (~(pcs_bytes)0)

/* An unknown size counts as one byte. */
static inline pcs_bytes pcs_byte_mask(uint32_t offset, uint32_t size)
{
    return PCS_ALL_BYTES >> (PCS_LONGEST_CACHELINE - (size ? size : 1)) << offset;
}

static inline int pcs_count_bytes(pcs_bytes bytes)
{
    return __builtin_popcountll((uint64_t)bytes) + __builtin_popcountll((uint64_t)(bytes >> 64));
}

/* The set must not be empty. */
static inline int pcs_first_byte(pcs_bytes bytes)
{
    return pcs_count_bytes(~bytes & (bytes - 1));
}

#endif

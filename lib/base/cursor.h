/*
 * Reads little-endian values from untrusted bytes. A read past the end gives zero and sets
 * `overrun`, which stays set, so a parser reads a whole structure and checks once.
 */
#ifndef PCS_BASE_CURSOR_H
#define PCS_BASE_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct pcs_cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct pcs_cursor pcs_cursor_of(const void *bytes, size_t size)
{
    return (struct pcs_cursor){.at = bytes, .left = size};
}

static inline void pcs_cursor_fail(struct pcs_cursor *cursor)
{
    cursor->left = 0;
    cursor->overrun = true;
}

/* The next `size` bytes, or NULL if there are fewer. */
static inline const uint8_t *pcs_cursor_bytes(struct pcs_cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        pcs_cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return bytes;
}

/* A cursor over the next `size` bytes. If there are fewer, both cursors are overrun. */
static inline struct pcs_cursor pcs_cursor_split(struct pcs_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = pcs_cursor_bytes(cursor, size);
    return cursor->overrun ? *cursor : pcs_cursor_of(bytes, size);
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t pcs_cursor_uint(struct pcs_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = pcs_cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return le64toh(value);
}

static inline uint8_t pcs_cursor_u8(struct pcs_cursor *cursor)
{
    return (uint8_t)pcs_cursor_uint(cursor, 1);
}

static inline uint16_t pcs_cursor_u16(struct pcs_cursor *cursor)
{
    return (uint16_t)pcs_cursor_uint(cursor, 2);
}

static inline uint32_t pcs_cursor_u32(struct pcs_cursor *cursor)
{
    return (uint32_t)pcs_cursor_uint(cursor, 4);
}

static inline uint64_t pcs_cursor_u64(struct pcs_cursor *cursor)
{
    return pcs_cursor_uint(cursor, 8);
}

/* Unsigned LEB128. One that does not fit 64 bits is an overrun. */
static inline uint64_t pcs_cursor_varint(struct pcs_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->left && cursor->at; shift += 7) {
        uint8_t byte = *cursor->at++;
        cursor->left--;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    pcs_cursor_fail(cursor);
    return 0;
}

/* A NUL-terminated string, in place. Without the NUL it is an overrun, and "". */
static inline const char *pcs_cursor_string(struct pcs_cursor *cursor)
{
    const uint8_t *end = cursor->at ? memchr(cursor->at, 0, cursor->left) : NULL;
    if (!end) {
        pcs_cursor_fail(cursor);
        return "";
    }
    const char *text = (const char *)cursor->at;
    pcs_cursor_bytes(cursor, (size_t)(end - cursor->at) + 1);
    return text;
}

#endif

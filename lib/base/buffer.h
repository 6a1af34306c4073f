/* A growing run of bytes, binary or text. A zeroed buffer is empty; `size = 0` empties it again. */
#ifndef PCS_BASE_BUFFER_H
#define PCS_BASE_BUFFER_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct pcs_buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* Room for `more` bytes behind the present ones. The caller adds what it fills to `size`. */
static inline uint8_t *pcs_buffer_reserve(struct pcs_buffer *buffer, size_t more)
{
    buffer->bytes = pcs_vec_reserve(buffer->bytes, &buffer->capacity, buffer->size + more, 1);
    return buffer->bytes + buffer->size;
}

static inline void pcs_buffer_append(struct pcs_buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(pcs_buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void pcs_buffer_byte(struct pcs_buffer *buffer, uint8_t byte)
{
    *pcs_buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void pcs_buffer_string(struct pcs_buffer *buffer, const char *text)
{
    pcs_buffer_append(buffer, text, strlen(text));
}

/* The low `size` bytes of `value`, little-endian. */
void pcs_buffer_uint(struct pcs_buffer *buffer, uint64_t value, size_t size);

/* Unsigned LEB128. */
void pcs_buffer_varint(struct pcs_buffer *buffer, uint64_t value);

/* As "%lu" and "0x%lx", several times faster. */
void pcs_buffer_decimal(struct pcs_buffer *buffer, uint64_t value);
void pcs_buffer_hex(struct pcs_buffer *buffer, uint64_t value);

PCS_PRINTF(2, 3) void pcs_buffer_printf(struct pcs_buffer *buffer, const char *format, ...);
PCS_PRINTF(2, 0)
void pcs_buffer_vprintf(struct pcs_buffer *buffer, const char *format, va_list arguments);

/* The bytes as a C string, valid until the buffer changes. The NUL is not part of `size`. */
const char *pcs_buffer_text(struct pcs_buffer *buffer);

/* Leaves the buffer empty and usable. */
void pcs_buffer_free(struct pcs_buffer *buffer);

#endif

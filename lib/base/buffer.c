#include "base/buffer.h"

#include <endian.h>
#include <stdio.h>

void pcs_buffer_uint(struct pcs_buffer *buffer, uint64_t value, size_t size)
{
    uint64_t little = htole64(value);
    pcs_buffer_append(buffer, &little, size);
}

void pcs_buffer_varint(struct pcs_buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        pcs_buffer_byte(buffer, (uint8_t)(value | 0x80));
    pcs_buffer_byte(buffer, (uint8_t)value);
}

static inline void append_digits(struct pcs_buffer *buffer, uint64_t value, unsigned base)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    pcs_buffer_append(buffer, digits + first, sizeof digits - first);
}

void pcs_buffer_decimal(struct pcs_buffer *buffer, uint64_t value)
{
    append_digits(buffer, value, 10);
}

void pcs_buffer_hex(struct pcs_buffer *buffer, uint64_t value)
{
    pcs_buffer_string(buffer, "0x");
    append_digits(buffer, value, 16);
}

void pcs_buffer_vprintf(struct pcs_buffer *buffer, const char *format, va_list arguments)
{
    for (size_t room = 128;;) {
        va_list attempt;
        va_copy(attempt, arguments);
        int length = vsnprintf((char *)pcs_buffer_reserve(buffer, room), room, format, attempt);
        va_end(attempt);
        if (length < 0)
            pcs_out_of_memory(room);
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void pcs_buffer_printf(struct pcs_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pcs_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *pcs_buffer_text(struct pcs_buffer *buffer)
{
    *pcs_buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->bytes;
}

void pcs_buffer_free(struct pcs_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct pcs_buffer){0};
}

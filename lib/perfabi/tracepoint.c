/* Reads lines such as "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;". */
#include "perfabi/tracepoint.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/cursor.h"

/* The decimal number behind the first `label` before `end`. */
static bool number_after(const char *text, const char *end, const char *label, uint64_t *number)
{
    const char *at = memmem(text, (size_t)(end - text), label, strlen(label));
    if (!at)
        return false;
    at += strlen(label);
    at += strspn(at, " ");
    *number = strtoull(at, NULL, 10);
    return isdigit((unsigned char)*at);
}

/* Whether the C declaration that ends before `end` declares `name`. */
static bool declares(const char *start, const char *end, const char *name)
{
    const char *bracket = end[-1] == ']' ? memrchr(start, '[', (size_t)(end - start)) : NULL;
    if (bracket)
        end = bracket;
    const char *word = end;
    while (word > start && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    return (size_t)(end - word) == strlen(name) && memcmp(word, name, strlen(name)) == 0;
}

struct pcs_tracepoint_field pcs_tracepoint_field(const char *format, const char *name)
{
    for (const char *line = format; line && (line = strstr(line, "field:"));) {
        const char *end = strchrnul(line, '\n');
        const char *semicolon = memchr(line, ';', (size_t)(end - line));
        uint64_t offset, size;
        if (semicolon && declares(line, semicolon, name) &&
            number_after(semicolon, end, "offset:", &offset) &&
            number_after(semicolon, end, "size:", &size) && (offset | size) <= UINT16_MAX)
            return (struct pcs_tracepoint_field){(uint32_t)offset, (uint32_t)size};
        line = end;
    }
    return (struct pcs_tracepoint_field){0};
}

bool pcs_tracepoint_id(const char *format, uint64_t *id)
{
    return format && number_after(format, format + strlen(format), "\nID:", id);
}

bool pcs_tracepoint_read(struct pcs_tracepoint_field field, const uint8_t *raw, size_t raw_size,
                         uint64_t *value)
{
    if (field.size != 1 && field.size != 2 && field.size != 4 && field.size != 8)
        return false;
    struct pcs_cursor in = pcs_cursor_of(raw, raw_size);
    pcs_cursor_bytes(&in, field.offset);
    *value = pcs_cursor_uint(&in, field.size);
    return !in.overrun;
}

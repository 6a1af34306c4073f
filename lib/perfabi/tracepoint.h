/* Finds a tracepoint's fields in a sample's raw bytes, by the text of its `format` file. */
#ifndef PCS_PERFABI_TRACEPOINT_H
#define PCS_PERFABI_TRACEPOINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A size of 0 means that there is no such field. */
struct pcs_tracepoint_field {
    uint32_t offset, size;
};

/* `format` is untrusted, and may be NULL. Look a field up once per event, not per sample. */
struct pcs_tracepoint_field pcs_tracepoint_field(const char *format, const char *name);

/* The tracepoint's number, which is its attr's `config`. False if the text has none. */
bool pcs_tracepoint_id(const char *format, uint64_t *id);

/* False unless the field is an integer that lies within the raw bytes. No sign is extended. */
bool pcs_tracepoint_read(struct pcs_tracepoint_field field, const uint8_t *raw, size_t raw_size,
                         uint64_t *value);

#endif

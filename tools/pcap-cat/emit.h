/* Writes one line's members, either as JSON or as `name=value` text. */
#ifndef PCS_CAT_EMIT_H
#define PCS_CAT_EMIT_H

#include "base/buffer.h"
#include "members.h"

struct emitter {
    struct pcs_buffer *out;
    const struct pcs_dict *dict;
    bool json;
};

/* Begins a member, whose value the caller appends. */
void emit_name(const struct emitter *emitter, const char *name);

void emit_number(const struct emitter *emitter, const char *name, uint64_t value);
void emit_hex(const struct emitter *emitter, const char *name, uint64_t value);
void emit_flag(const struct emitter *emitter, const char *name, bool value);

/* NULL and "" are null in JSON, and left out in text. */
void emit_string(const struct emitter *emitter, const char *name, const char *value);

void emit_members(const struct emitter *emitter, const struct member *members, const void *row);

/* A sample's count, weight, data source and data address, where it has them. */
void emit_sample_extras(const struct emitter *emitter, const struct pcs_record *record);

void emit_symbol(const struct emitter *emitter, const struct symbol_names *names, pcs_symbol_id id);

/* JSON only. Opens an object or array, as a member or, with no name, as an element. */
void emit_open(const struct emitter *emitter, const char *name, char bracket);

#endif

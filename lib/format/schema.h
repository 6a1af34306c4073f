/*
 * The stream's tables, described once. The writer, the reader and the copier all work from these
 * descriptions, so a new column is one line in schema.c and one in spec/FORMAT.md.
 */
#ifndef PCS_FORMAT_SCHEMA_H
#define PCS_FORMAT_SCHEMA_H

#include <string.h>

#include "format/dict.h"
#include "format/record.h"

/* Table numbers. */
enum {
    PCS_TABLE_ORDER = 0,       /* says from which table each of the block's records comes */
    PCS_TABLE_DEFINITIONS = 1, /* plus an enum pcs_kind */
    PCS_TABLE_RECORDS = 32,    /* plus an enum pcs_record_type, up to END */
    PCS_STORED_TYPES = PCS_RECORD_END + 1,
};

enum {
    PCS_COLUMN_TIME = 0
}; /* in every table of records, future ones too */

/* One column, and the struct member that it fills. */
struct pcs_field {
    uint8_t column;
    uint8_t offset, size;
    uint8_t refers;   /* for an id, its enum pcs_kind plus 1 */
    uint8_t encoding; /* the enum pcs_encoding that the writer prefers */
    uint8_t key;      /* the column whose equal values predict this one best, plus 1 */
};

/* Ids come first, led by the link if there is one. A key comes before the fields that use it. */
struct pcs_schema {
    const struct pcs_field *fields;
    size_t count;
};

/* Strings are no integers, so their schema is empty. */
const struct pcs_schema *pcs_schema_of_kind(enum pcs_kind kind);

/* Offsets are in struct pcs_record. A type that has no table of its own has only a time. */
const struct pcs_schema *pcs_schema_of_record(enum pcs_record_type type);

/* NULL for a column from a later version. */
const struct pcs_field *pcs_schema_field(const struct pcs_schema *schema, uint64_t column);

/* The field through which an entry names another of its own kind, or NULL. */
const struct pcs_field *pcs_schema_link(enum pcs_kind kind);

static inline uint64_t pcs_field_get(const struct pcs_field *field, const void *row)
{
    const void *member = (const char *)row + field->offset;
    return field->size == 8 ? *(const uint64_t *)member : *(const uint32_t *)member;
}

static inline void pcs_field_set(const struct pcs_field *field, void *row, uint64_t value)
{
    void *member = (char *)row + field->offset;
    if (field->size == 8)
        *(uint64_t *)member = value;
    else
        *(uint32_t *)member = (uint32_t)value;
}

#endif

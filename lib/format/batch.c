#include "format/batch.h"

#include <stddef.h>

#include "format/tables.h"

/* Even at ten bytes a value, these leave room in a block for some definitions. */
enum {
    MOST_RECORDS = 1 << 16,
    MOST_VALUES = 5 << 18
};

/* A record up to its extras, as words that can be compared in bulk. */
struct row {
    uint64_t words[offsetof(struct pcs_record, extras) / sizeof(uint64_t)];
};

struct extra_column {
    uint32_t number;
    PCS_VEC(uint64_t) values;
};

struct pcs_batch_table {
    const struct pcs_schema *schema;
    size_t row_size; /* the part of a record that the schema uses */
    struct pcs_buffer rows;
    size_t count;
    struct row varying; /* the bits in which any row differs from the first */
    PCS_VEC(struct extra_column) extras;
};

static struct pcs_batch_table *new_table(enum pcs_record_type type)
{
    struct pcs_batch_table *table = PCS_NEW(struct pcs_batch_table);
    table->schema = pcs_schema_of_record(type);
    for (size_t i = 0; i < table->schema->count; i++) {
        size_t word = table->schema->fields[i].offset / sizeof(uint64_t);
        table->row_size = PCS_MAX(table->row_size, (word + 1) * sizeof(uint64_t));
    }
    return table;
}

static void add_extra(struct pcs_batch_table *table, struct pcs_extra extra)
{
    size_t at = 0;
    while (at < table->extras.count && table->extras.items[at].number != extra.column)
        at++;
    PCS_VEC_EXTEND(&table->extras, at + 1);
    struct extra_column *column = &table->extras.items[at];
    column->number = extra.column;
    PCS_VEC_EXTEND(&column->values, table->count + 1);
    column->values.items[table->count] = extra.value;
}

void pcs_batch_add(struct pcs_batch *batch, const struct pcs_record *record)
{
    uint32_t number =
        record->type == PCS_RECORD_FUTURE ? record->future_table : PCS_TABLE_RECORDS + record->type;
    if (!batch->tables[number])
        batch->tables[number] = new_table(record->type);
    struct pcs_batch_table *table = batch->tables[number];

    pcs_buffer_append(&table->rows, record, table->row_size);
    const uint64_t *first = (const uint64_t *)table->rows.bytes;
    for (size_t i = 0, words = table->row_size / sizeof *first; i < words; i++) {
        uint64_t word;
        memcpy(&word, (const char *)record + i * sizeof word, sizeof word);
        table->varying.words[i] |= word ^ first[i];
    }
    for (size_t i = 0; i < record->extra_count; i++)
        add_extra(table, record->extras[i]);

    table->count++;
    PCS_VEC_PUSH(&batch->order, number);
    batch->values += table->schema->count + table->extras.count;
}

bool pcs_batch_is_full(const struct pcs_batch *batch)
{
    return batch->order.count >= MOST_RECORDS || batch->values >= MOST_VALUES;
}

static void empty_table(struct pcs_batch_table *table)
{
    for (size_t i = 0; i < table->extras.count; i++)
        PCS_VEC_FREE(&table->extras.items[i].values);
    table->extras.count = table->rows.size = table->count = 0;
    table->varying = (struct row){0};
}

static bool drain_table(struct pcs_batch_table *table, uint32_t number, struct pcs_payload *payload)
{
    bool is_future = number >= PCS_TABLE_RECORDS + PCS_STORED_TYPES;
    struct pcs_record varying = {0};
    memcpy(&varying, &table->varying, sizeof table->varying);
    pcs_payload_table(payload, number, is_future ? PCS_GROWTH_COPY : 0, table->count, 0);
    pcs_payload_fields(payload, table->schema, table->rows.bytes, table->row_size, &varying);

    for (size_t i = 0; i < table->extras.count; i++) {
        struct extra_column *column = &table->extras.items[i];
        PCS_VEC_EXTEND(&column->values, table->count);
        pcs_payload_integers(payload, column->number, PCS_GROWTH_COPY, column->values.items);
        if (payload->bytes.bytes[payload->column_count_at] > PCS_MAX_COLUMNS)
            return false;
    }
    empty_table(table);
    return true;
}

bool pcs_batch_drain(struct pcs_batch *batch, struct pcs_payload *payload, struct pcs_error *error)
{
    if (batch->order.count == 0)
        return true;
    pcs_payload_table(payload, PCS_TABLE_ORDER, 0, batch->order.count, 0);
    pcs_payload_integers(payload, 0, 0, batch->order.items);
    batch->order.count = batch->values = 0;

    size_t tables = 1 + PCS_KIND_COUNT;
    for (uint32_t number = 0; number <= PCS_MAX_TABLE_NUMBER; number++) {
        struct pcs_batch_table *table = batch->tables[number];
        if (table && table->count &&
            (++tables > PCS_MAX_TABLES || !drain_table(table, number, payload)))
            return PCS_FAIL(error, "the input has more unknown tables or columns than a block can "
                                   "carry; upgrade these tools");
    }
    return true;
}

void pcs_batch_free(struct pcs_batch *batch)
{
    for (size_t number = 0; number <= PCS_MAX_TABLE_NUMBER; number++) {
        struct pcs_batch_table *table = batch->tables[number];
        if (!table)
            continue;
        empty_table(table);
        pcs_buffer_free(&table->rows);
        PCS_VEC_FREE(&table->extras);
        free(table);
    }
    PCS_VEC_FREE(&batch->order);
}

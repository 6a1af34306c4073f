#include "format/batch.h"

#include <stddef.h>

#include "format/tables.h"

/* Even at ten bytes a value, these leave room in a block for some definitions. */
enum {
    MOST_RECORDS = 1 << 16,
    MOST_VALUES = 5 << 18
};

/* A record up to its extras, as words that can be compared in bulk. */
enum {
    ROW_WORDS = offsetof(struct pcs_record, extras) / sizeof(uint64_t)
};

enum {
    FIRST_CAPACITY = 64
};

struct extra_column {
    uint32_t number;
    PCS_VEC(uint64_t) values;
};

/* Most fields are the same in all of a block's records, so only those that vary are kept. */
struct pcs_batch_table {
    const struct pcs_schema *schema;
    size_t count, capacity;
    struct pcs_record first;
    struct pcs_record steady;           /* all bits set in the fields that have not varied yet */
    uint64_t *columns[PCS_MAX_COLUMNS]; /* by the field's place in the schema; NULL if steady */
    uint8_t varying[PCS_MAX_COLUMNS];   /* those places */
    size_t varying_count;
    PCS_VEC(struct extra_column) extras;
};

static void start_table(struct pcs_batch_table *table, const struct pcs_record *record)
{
    table->schema = pcs_schema_of_record(record->type);
    table->first = *record;
    for (size_t i = 0; i < table->schema->count; i++)
        pcs_field_set(&table->schema->fields[i], &table->steady, UINT64_MAX);
}

static uint64_t word_of(const struct pcs_record *record, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)record + index * sizeof word, sizeof word);
    return word;
}

static bool is_steady(const struct pcs_batch_table *table, const struct pcs_record *record)
{
    uint64_t changed = 0;
    for (size_t i = 0; i < ROW_WORDS; i++)
        changed |= (word_of(record, i) ^ word_of(&table->first, i)) & word_of(&table->steady, i);
    return changed == 0;
}

/* Gives a column to each field in which the record is the first to differ. */
static void add_columns(struct pcs_batch_table *table, const struct pcs_record *record)
{
    for (size_t i = 0; i < table->schema->count; i++) {
        const struct pcs_field *field = &table->schema->fields[i];
        uint64_t so_far = pcs_field_get(field, &table->first);
        if (table->columns[i] || pcs_field_get(field, record) == so_far)
            continue;
        table->columns[i] = pcs_realloc(NULL, table->capacity, sizeof so_far);
        for (size_t row = 0; row < table->count; row++)
            table->columns[i][row] = so_far;
        pcs_field_set(field, &table->steady, 0);
        table->varying[table->varying_count++] = (uint8_t)i;
    }
}

static void grow_columns(struct pcs_batch_table *table)
{
    table->capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
    for (size_t i = 0; i < table->varying_count; i++) {
        uint64_t **column = &table->columns[table->varying[i]];
        *column = pcs_realloc(*column, table->capacity, sizeof **column);
    }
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
        batch->tables[number] = PCS_NEW(struct pcs_batch_table);
    struct pcs_batch_table *table = batch->tables[number];

    const size_t row = table->count;
    if (row == table->capacity)
        grow_columns(table);
    if (row == 0)
        start_table(table, record);
    else if (!is_steady(table, record))
        add_columns(table, record);
    for (size_t i = 0, count = table->varying_count; i < count; i++) {
        size_t place = table->varying[i];
        table->columns[place][row] = pcs_field_get(&table->schema->fields[place], record);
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
    for (size_t i = 0; i < table->varying_count; i++) {
        free(table->columns[table->varying[i]]);
        table->columns[table->varying[i]] = NULL;
    }
    table->extras.count = table->varying_count = table->count = 0;
}

static bool drain_table(struct pcs_batch_table *table, uint32_t number, struct pcs_payload *payload)
{
    bool is_future = number >= PCS_TABLE_RECORDS + PCS_STORED_TYPES;
    pcs_payload_table(payload, number, is_future ? PCS_GROWTH_COPY : 0, table->count, 0);
    pcs_payload_fields(payload, table->schema, &table->first, table->columns);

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
        PCS_VEC_FREE(&table->extras);
        free(table);
    }
    PCS_VEC_FREE(&batch->order);
}

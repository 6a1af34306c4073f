#include "format/rows.h"

static void bind_column(struct pcs_row_source *source, const struct pcs_column *column)
{
    struct pcs_record *record = &source->record;
    const struct pcs_field *field =
        pcs_schema_field(pcs_schema_of_record(record->type), column->number);
    if (field && column->values) {
        source->varying[source->varying_count].field = *field;
        source->varying[source->varying_count++].values = column->values;
    } else if (field) {
        pcs_field_set(field, record, column->highest);
    } else if (column->flags & PCS_GROWTH_COPY && pcs_column_holds_integers(column)) {
        source->extra_columns[record->extra_count] = column;
        source->extras[record->extra_count++].column = column->number;
    }
}

static bool open_source(struct pcs_row_source *source, const struct pcs_table *table,
                        const struct pcs_definitions *definitions, struct pcs_error *error)
{
    memset(source, 0, sizeof *source);
    source->table = table;
    source->record.extras = source->extras;
    if (table->number < PCS_TABLE_RECORDS + PCS_STORED_TYPES) {
        source->record.type = table->number - PCS_TABLE_RECORDS;
    } else {
        source->record.type = PCS_RECORD_FUTURE;
        source->record.future_table = table->number;
        source->skipped = !(table->flags & PCS_GROWTH_COPY);
    }
    if (source->skipped)
        return true;

    if (!pcs_definitions_check_table(definitions, table, pcs_schema_of_record(source->record.type),
                                     error))
        return false;
    for (size_t i = 0; i < table->column_count; i++)
        bind_column(source, &table->columns[i]);
    return true;
}

/* The order must name each row of each table of records once, and END only last. */
static bool open_order(struct pcs_rows *rows, const struct pcs_tables *tables,
                       const struct pcs_definitions *definitions, struct pcs_error *error)
{
    static const struct pcs_field field = {.size = 4};
    static const struct pcs_schema schema = {.fields = &field, .count = 1};
    const struct pcs_table *order = pcs_tables_find(tables, PCS_TABLE_ORDER);
    if (order && !pcs_definitions_check_table(definitions, order, &schema, error))
        return false;
    const struct pcs_column *column = order ? pcs_table_column(order, 0) : NULL;
    const uint32_t count = column ? order->rows : 0;
    if (column && column->highest > PCS_MAX_TABLE_NUMBER)
        return PCS_FAIL(error, "its order names a table that cannot exist");

    uint32_t named[PCS_MAX_TABLE_NUMBER + 1] = {0};
    for (uint32_t row = 0; row < count; row++)
        named[pcs_column_value(column, row)]++;
    for (uint32_t number = 0; number <= PCS_MAX_TABLE_NUMBER; number++)
        if (named[number] != (rows->by_table[number] ? rows->by_table[number]->table->rows : 0))
            return PCS_FAIL(error, "its order does not match table %u", number);

    const uint32_t end = PCS_TABLE_RECORDS + PCS_RECORD_END;
    if (count && named[end] != (pcs_column_value(column, count - 1) == end))
        return PCS_FAIL(error, "a record follows the recording's end");
    if (count)
        rows->order = *column;
    rows->count = count;
    return true;
}

static bool is_known(uint32_t number)
{
    return number < PCS_TABLE_DEFINITIONS + PCS_KIND_COUNT ||
           (number >= PCS_TABLE_RECORDS && number < PCS_TABLE_RECORDS + PCS_STORED_TYPES);
}

bool pcs_rows_open(struct pcs_rows *rows, const struct pcs_tables *tables,
                   const struct pcs_definitions *definitions, struct pcs_error *error)
{
    rows->next = rows->count = 0;
    memset(rows->by_table, 0, sizeof rows->by_table);
    for (size_t i = 0; i < tables->count; i++) {
        const struct pcs_table *table = &tables->items[i];
        if (table->number > PCS_MAX_TABLE_NUMBER)
            return PCS_FAIL(error, "table number %u is over the limit of %d", table->number,
                            PCS_MAX_TABLE_NUMBER);
        if (!is_known(table->number) && table->flags & PCS_GROWTH_REQUIRED)
            return PCS_FAIL(error, "table %u is unknown; upgrade these tools", table->number);
        if (table->number < PCS_TABLE_RECORDS)
            continue;
        rows->by_table[table->number] = &rows->sources[i];
        if (!open_source(&rows->sources[i], table, definitions, error))
            return false;
    }
    return open_order(rows, tables, definitions, error);
}

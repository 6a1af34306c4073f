#include "format/definitions.h"

#define HOLE UINT32_MAX

void pcs_definitions_clear(struct pcs_definitions *definitions)
{
    pcs_dict_clear(definitions->dict);
    definitions->damaged = false;
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++) {
        definitions->depths[kind].count = 0;
        PCS_VEC_EXTEND(&definitions->depths[kind], pcs_dict_first_id(kind));
    }
}

void pcs_definitions_free(struct pcs_definitions *definitions)
{
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++)
        PCS_VEC_FREE(&definitions->depths[kind]);
}

bool pcs_definitions_cover(const struct pcs_definitions *definitions,
                           const struct pcs_schema *schema, const void *row)
{
    for (size_t i = 0; i < schema->count && schema->fields[i].refers; i++) {
        enum pcs_kind kind = schema->fields[i].refers - 1;
        uint64_t id = pcs_field_get(&schema->fields[i], row);
        if (id >= definitions->depths[kind].count || definitions->depths[kind].items[id] == HOLE)
            return false;
    }
    return true;
}

bool pcs_definitions_check_table(const struct pcs_definitions *definitions,
                                 const struct pcs_table *table, const struct pcs_schema *schema,
                                 struct pcs_error *error)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct pcs_column *column = &table->columns[i];
        const struct pcs_field *field = pcs_schema_field(schema, column->number);
        const char *fault = NULL;
        if (!field)
            fault = column->flags & PCS_GROWTH_REQUIRED ? "is unknown; upgrade these tools" : NULL;
        else if (!pcs_column_holds_integers(column))
            fault = "has an unknown encoding; upgrade these tools";
        else if (field->size == 4 && column->highest > UINT32_MAX)
            fault = "holds a value past 32 bits";
        else if (field->refers && !definitions->damaged &&
                 column->highest >= definitions->dict->tables[field->refers - 1].count)
            fault = "holds an id that is not defined";
        if (fault)
            return PCS_FAIL(error, "column %u of table %u %s", column->number, table->number,
                            fault);
    }
    return true;
}

/* Checks the table's range of ids, and fills the way to it with holes. */
static bool reach_first_id(struct pcs_definitions *definitions, enum pcs_kind kind,
                           const struct pcs_table *table, struct pcs_error *error)
{
    struct pcs_dict *dict = definitions->dict;
    uint32_t next = dict->tables[kind].count;
    if (table->first_id < next || (table->first_id > next && !definitions->damaged))
        return PCS_FAIL(error, "table %u begins at id %u, not %u", table->number, table->first_id,
                        next);
    if (pcs_dict_size(dict) + (table->first_id - next) + table->rows > PCS_MAX_ENTRIES)
        return PCS_FAIL(error, "the dictionary is over the limit of %d entries", PCS_MAX_ENTRIES);

    for (; next < table->first_id; next++) {
        if (kind == PCS_KIND_STRING)
            pcs_dict_append_string(dict, "", 0);
        else
            pcs_dict_append(dict, kind, 1);
        PCS_VEC_PUSH(&definitions->depths[kind], HOLE);
    }
    return true;
}

static bool load_strings(struct pcs_definitions *definitions, const struct pcs_table *table,
                         struct pcs_error *error)
{
    const struct pcs_column *column = pcs_table_column(table, 0);
    if (!column || column->encoding != PCS_ENCODING_TEXT)
        return PCS_FAIL(error, "its table of strings has no text");
    for (size_t i = 0; i < table->column_count; i++)
        if (&table->columns[i] != column && table->columns[i].flags & PCS_GROWTH_REQUIRED)
            return PCS_FAIL(error, "its strings have an unknown column; upgrade these tools");

    struct pcs_cursor in = column->data;
    for (size_t row = 0; row < table->rows && !in.overrun; row++) {
        const char *text = pcs_cursor_string(&in);
        size_t size = strlen(text);
        if (size > PCS_MAX_STRING_BYTES)
            return PCS_FAIL(error, "a string of %zu bytes is over the limit of %d", size,
                            PCS_MAX_STRING_BYTES);
        if (definitions->dict->text_bytes + size > PCS_MAX_TEXT_BYTES)
            return PCS_FAIL(error, "the dictionary is over the limit of %d bytes of text",
                            PCS_MAX_TEXT_BYTES);
        pcs_dict_append_string(definitions->dict, text, size);
        PCS_VEC_PUSH(&definitions->depths[PCS_KIND_STRING], 0);
    }
    return (!in.overrun && !in.left) ||
           PCS_FAIL(error, "its text does not hold %u strings", table->rows);
}

static void fill_entries(const struct pcs_table *table, const struct pcs_schema *schema,
                         char *entries, size_t size)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct pcs_column column = table->columns[i];
        const struct pcs_field *known = pcs_schema_field(schema, column.number);
        if (!known)
            continue;
        const struct pcs_field field = *known;
        for (size_t row = 0, rows = table->rows; row < rows; row++)
            pcs_field_set(&field, entries + row * size, pcs_column_value(&column, row));
    }
}

/* For messages. */
static const struct {
    const char *name, *parts;
} chains[PCS_KIND_COUNT] = {
    [PCS_KIND_SOURCE] = {"chain of inlined calls", "lines"},
    [PCS_KIND_STACK] = {"stack", "frames"},
    [PCS_KIND_BRANCH] = {"list", "branches"},
};

static bool load_entries(struct pcs_definitions *definitions, enum pcs_kind kind,
                         const struct pcs_table *table, struct pcs_error *error)
{
    const struct pcs_schema *schema = pcs_schema_of_kind(kind);
    const struct pcs_field *link = pcs_schema_link(kind);
    const size_t size = pcs_dict_entry_size(kind);
    char *entry = pcs_dict_append(definitions->dict, kind, table->rows);
    if (!pcs_definitions_check_table(definitions, table, schema, error))
        return false;
    fill_entries(table, schema, entry, size);

    for (uint32_t id = table->first_id; id < table->first_id + table->rows; id++, entry += size) {
        uint64_t linked = link ? pcs_field_get(link, entry) : 0;
        if (linked >= id)
            return PCS_FAIL(error, "entry %u of table %u names a later one", id, table->number);
        uint32_t depth = definitions->depths[kind].items[linked] + 1;
        if (definitions->damaged && !pcs_definitions_cover(definitions, schema, entry)) {
            memset(entry, 0, size);
            depth = HOLE;
        } else if (depth > PCS_MAX_STACK_DEPTH && kind != PCS_KIND_THREAD) {
            return PCS_FAIL(error, "a %s is over the limit of %d %s", chains[kind].name,
                            PCS_MAX_STACK_DEPTH, chains[kind].parts);
        }
        PCS_VEC_PUSH(&definitions->depths[kind], depth);
    }
    return true;
}

bool pcs_definitions_load(struct pcs_definitions *definitions, const struct pcs_tables *tables,
                          struct pcs_error *error)
{
    for (enum pcs_kind kind = 0; kind < PCS_KIND_COUNT; kind++) {
        const struct pcs_table *table = pcs_tables_find(tables, PCS_TABLE_DEFINITIONS + kind);
        if (!table)
            continue;
        if (!reach_first_id(definitions, kind, table, error))
            return false;
        if (!(kind == PCS_KIND_STRING ? load_strings(definitions, table, error)
                                      : load_entries(definitions, kind, table, error)))
            return false;
    }
    return true;
}

#include "profile/late_names.h"

#include "base/vec.h"
#include "profile/cost.h"

struct range {
    uint64_t group; /* the module, and whether these are its variables */
    uint64_t start, end;
    uint64_t reach; /* the highest end in the group so far, which bounds a search backwards */
    size_t arrival;
    pcs_symbol_id symbol;
};

struct pcs_late_names {
    PCS_VEC(struct range) ranges;
};

static uint64_t group_of(pcs_module_id module, bool variable)
{
    return (uint64_t)module << 1 | variable;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->group != b->group ? PCS_COMPARE(a->group, b->group) : PCS_COMPARE(a->start, b->start);
}

struct pcs_late_names *pcs_late_names_new(const struct pcs_dict *dict, const struct pcs_name *names,
                                          size_t count)
{
    struct pcs_late_names *late = PCS_NEW(struct pcs_late_names);
    for (size_t i = 0; i < count; i++) {
        const struct pcs_symbol *symbol = pcs_dict_symbol(dict, names[i].symbol);
        struct range range = {
            .group = group_of(names[i].module, symbol->flags & PCS_SYMBOL_VARIABLE),
            .start = symbol->start,
            .end = pcs_saturating_add(symbol->start, symbol->size),
            .arrival = i,
            .symbol = names[i].symbol,
        };
        PCS_VEC_PUSH(&late->ranges, range);
    }
    PCS_VEC_SORT(&late->ranges, compare_ranges);
    for (size_t i = 0; i < count; i++) {
        struct range *range = &late->ranges.items[i];
        bool continues = i && range[-1].group == range->group;
        range->reach = continues ? PCS_MAX(range[-1].reach, range->end) : range->end;
    }
    return late;
}

void pcs_late_names_free(struct pcs_late_names *names)
{
    if (names)
        PCS_VEC_FREE(&names->ranges);
    free(names);
}

pcs_symbol_id pcs_late_names_find(const struct pcs_late_names *names, pcs_module_id module,
                                  uint64_t offset, bool variable)
{
    if (!names || !module)
        return 0;
    const struct range *ranges = names->ranges.items, *latest = NULL;
    const struct range wanted = {.group = group_of(module, variable), .start = offset};
    size_t low = 0, high = names->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_ranges(&ranges[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- && ranges[low].group == wanted.group && ranges[low].reach > offset)
        if (ranges[low].end > offset && (!latest || ranges[low].arrival > latest->arrival))
            latest = &ranges[low];
    return latest ? latest->symbol : 0;
}

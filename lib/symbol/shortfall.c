#include "symbol/shortfall.h"

enum {
    MOST_MODULES = 256
};

static void free_module(struct pcs_lacking_module *module)
{
    free(module->path);
    free(module->detail);
}

struct pcs_lacking_module *pcs_shortfall_entry(struct pcs_shortfall *shortfall, const char *path,
                                               enum pcs_lack reason)
{
    struct pcs_lacking_module *place = shortfall->modules.items;
    for (size_t i = 0; i < shortfall->modules.count; i++) {
        struct pcs_lacking_module *module = &shortfall->modules.items[i];
        if (module->reason == reason && strcmp(module->path, path) == 0)
            return module;
        if (module->amount.samples < place->amount.samples)
            place = module;
    }
    if (shortfall->modules.count == MOST_MODULES) {
        free_module(place);
    } else {
        PCS_VEC_RESERVE(&shortfall->modules, shortfall->modules.count + 1);
        place = &shortfall->modules.items[shortfall->modules.count++];
    }
    *place = (struct pcs_lacking_module){.path = pcs_strdup(path), .reason = reason};
    return place;
}

double pcs_shortfall_percent(const struct pcs_shortfall *shortfall,
                             const struct pcs_lacking_module *module)
{
    bool by_samples = shortfall->has_mixed_events || shortfall->total.weight == 0;
    double total = by_samples ? shortfall->total.samples : shortfall->total.weight;
    return total ? 100 * (by_samples ? module->amount.samples : module->amount.weight) / total : 0;
}

static int compare_modules(const void *left, const void *right, void *shortfall)
{
    const struct pcs_lacking_module *a = left, *b = right;
    int order =
        PCS_COMPARE(pcs_shortfall_percent(shortfall, b), pcs_shortfall_percent(shortfall, a));
    if (order == 0)
        order = PCS_COMPARE(a->reason, b->reason);
    return order ? order : strcmp(a->path, b->path);
}

void pcs_shortfall_sort(struct pcs_shortfall *shortfall)
{
    if (shortfall->modules.count)
        qsort_r(shortfall->modules.items, shortfall->modules.count,
                sizeof *shortfall->modules.items, compare_modules, shortfall);
}

void pcs_shortfall_free(struct pcs_shortfall *shortfall)
{
    for (size_t i = 0; i < shortfall->modules.count; i++)
        free_module(&shortfall->modules.items[i]);
    PCS_VEC_FREE(&shortfall->modules);
}

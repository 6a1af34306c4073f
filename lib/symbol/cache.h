/* Keeps the modules that were used last, and the reasons why others could not be had. */
#ifndef PCS_SYMBOL_CACHE_H
#define PCS_SYMBOL_CACHE_H

#include "symbol/module.h"

struct pcs_cached_module {
    char *key;
    struct pcs_module_files *files; /* NULL if it is absent */
    enum pcs_elf_absence absence;
    uint64_t last_use;
};

/* Start with the first three members set. */
struct pcs_module_cache {
    const struct pcs_elf_search *search;
    size_t most_modules; /* each holds up to two descriptors */
    size_t most_bytes;   /* of all but the largest, checked as modules come in */
    PCS_VEC(struct pcs_cached_module *) modules;
    uint64_t uses;
    uint64_t evictions; /* when this changes, all that the cache gave out earlier may be gone */
};

PCS_NEVER_NULL struct pcs_cached_module *pcs_module_cache_get(struct pcs_module_cache *cache,
                                                              const struct pcs_elf_wanted *wanted);

static inline void pcs_module_cache_touch(struct pcs_module_cache *cache,
                                          struct pcs_cached_module *module)
{
    module->last_use = ++cache->uses;
}

void pcs_module_cache_evict(struct pcs_module_cache *cache, struct pcs_cached_module *module);
void pcs_module_cache_free(struct pcs_module_cache *cache);

#endif

#include "symbol/cache.h"

static void free_module(struct pcs_cached_module *module)
{
    pcs_module_close(module->files);
    free(module->key);
    free(module);
}

void pcs_module_cache_evict(struct pcs_module_cache *cache, struct pcs_cached_module *module)
{
    size_t at = 0;
    while (cache->modules.items[at] != module)
        at++;
    cache->modules.items[at] = cache->modules.items[--cache->modules.count];
    cache->evictions++;
    free_module(module);
}

static bool is_full(const struct pcs_module_cache *cache)
{
    size_t bytes = 0, largest = 0;
    for (size_t i = 0; i < cache->modules.count; i++) {
        const struct pcs_module_files *files = cache->modules.items[i]->files;
        size_t size = files ? pcs_module_bytes(files) : 0;
        bytes += size;
        largest = PCS_MAX(largest, size);
    }
    return cache->modules.count >= cache->most_modules || bytes - largest > cache->most_bytes;
}

static int compare_last_uses(const void *left, const void *right)
{
    const struct pcs_cached_module *const *a = left, *const *b = right;
    return PCS_COMPARE((*b)->last_use, (*a)->last_use);
}

/* A quarter at a time, since each eviction makes the owner look up all its modules again. */
static void make_room(struct pcs_module_cache *cache)
{
    while (cache->modules.count && is_full(cache)) {
        PCS_VEC_SORT(&cache->modules, compare_last_uses);
        for (size_t kept = cache->modules.count * 3 / 4; cache->modules.count > kept;)
            free_module(cache->modules.items[--cache->modules.count]);
        cache->evictions++;
    }
}

static struct pcs_cached_module *find(const struct pcs_module_cache *cache, const char *key)
{
    for (size_t i = 0; i < cache->modules.count; i++)
        if (strcmp(cache->modules.items[i]->key, key) == 0)
            return cache->modules.items[i];
    return NULL;
}

struct pcs_cached_module *pcs_module_cache_get(struct pcs_module_cache *cache,
                                               const struct pcs_elf_wanted *wanted)
{
    char *key = pcs_format("%s %s %s", wanted->build_id ? wanted->build_id : "-",
                           wanted->content_hash ? wanted->content_hash : "-", wanted->path);
    struct pcs_cached_module *module = find(cache, key);
    if (module) {
        free(key);
    } else {
        make_room(cache);
        module = PCS_NEW(struct pcs_cached_module);
        module->key = key;
        module->files = pcs_module_open(cache->search, wanted, &module->absence);
        PCS_VEC_PUSH(&cache->modules, module);
    }
    pcs_module_cache_touch(cache, module);
    return module;
}

void pcs_module_cache_free(struct pcs_module_cache *cache)
{
    for (size_t i = 0; i < cache->modules.count; i++)
        free_module(cache->modules.items[i]);
    PCS_VEC_FREE(&cache->modules);
}

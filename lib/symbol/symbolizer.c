#include "symbol/symbolizer.h"

#include "base/file.h"
#include "base/map.h"
#include "format/limits.h"
#include "symbol/cache.h"

enum {
    MOST_MODULES = 1024,
    MOST_CACHED_BYTES = 1 << 30,
    RECENT_ADDRESSES = 1 << 12,
};

/* What this epoch has shown of a module. */
struct module_state {
    struct pcs_cached_module *cached;
    uint64_t evictions; /* the cache's, when `cached` was set */
    enum pcs_lack reason;
    bool has_unnamed, is_named_later;
    struct pcs_amount unnamed, in_placeholders;
};

struct recent_address {
    uint64_t addr;
    pcs_region_id region;
    pcs_symbol_id variable;
};

struct recent_field {
    uint64_t addr;
    pcs_region_id region;
    uint32_t size;
    pcs_string_id field;
};

struct pcs_symbolizer {
    struct pcs_symbolizer_options options;
    struct pcs_module_cache cache;
    struct pcs_dict *dict;
    struct pcs_shortfall shortfall;
    uint32_t counted_event; /* one more than the id of the first */
    uint8_t is_uncounted[PCS_MAX_EVENTS];
    struct pcs_lines lines;
    struct pcs_buffer scratch;

    /* These hold ids, and so last for one epoch. */
    PCS_VEC(struct module_state) modules;
    PCS_VEC(bool) has_named_samples; /* by frame; it fits the CPU's cache, as frames do not */
    struct pcs_map texts;            /* by the address of a string in a cached module */
    uint64_t texts_evictions;
    struct recent_address recent[RECENT_ADDRESSES];
    struct recent_field recent_fields[RECENT_ADDRESSES];
    struct pcs_map operand_fields; /* by the id of the accessing frame */
};

struct pcs_symbolizer *pcs_symbolizer_new(const struct pcs_symbolizer_options *options)
{
    struct pcs_symbolizer *symbolizer = PCS_NEW(struct pcs_symbolizer);
    symbolizer->options = *options;
    symbolizer->cache = (struct pcs_module_cache){
        .search = &symbolizer->options.search,
        .most_modules = PCS_MIN(options->descriptors / 2, MOST_MODULES),
        .most_bytes = MOST_CACHED_BYTES,
    };
    return symbolizer;
}

void pcs_symbolizer_free(struct pcs_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    pcs_module_cache_free(&symbolizer->cache);
    pcs_shortfall_free(&symbolizer->shortfall);
    PCS_VEC_FREE(&symbolizer->lines.chain);
    PCS_VEC_FREE(&symbolizer->modules);
    PCS_VEC_FREE(&symbolizer->has_named_samples);
    pcs_buffer_free(&symbolizer->scratch);
    pcs_map_free(&symbolizer->texts);
    pcs_map_free(&symbolizer->operand_fields);
    free(symbolizer);
}

static struct module_state *state_of(struct pcs_symbolizer *symbolizer, pcs_module_id id)
{
    PCS_VEC_EXTEND(&symbolizer->modules, (size_t)id + 1);
    return &symbolizer->modules.items[id];
}

static const char *path_of(const struct pcs_symbolizer *symbolizer, pcs_module_id id)
{
    return pcs_dict_string(symbolizer->dict, pcs_dict_module(symbolizer->dict, id)->path);
}

/* False, with the reason, for a module that no file may speak for. */
static bool describe_wanted(const struct pcs_symbolizer *symbolizer, pcs_module_id id,
                            struct pcs_elf_wanted *wanted, enum pcs_lack *reason)
{
    const struct pcs_module *module = pcs_dict_module(symbolizer->dict, id);
    const char *identity = pcs_dict_string(symbolizer->dict, module->identity);
    *wanted = (struct pcs_elf_wanted){
        .path = path_of(symbolizer, id),
        .build_id = module->identity_kind == PCS_IDENTITY_BUILD_ID ? identity : NULL,
        .content_hash = module->identity_kind == PCS_IDENTITY_CONTENT_HASH ? identity : NULL,
    };
    *reason = module->kind == PCS_MODULE_JIT      ? PCS_LACK_JIT
              : module->kind == PCS_MODULE_KERNEL ? PCS_LACK_KERNEL
              : module->kind == PCS_MODULE_VDSO   ? PCS_LACK_VDSO
                                                  : PCS_LACK_UNVERIFIABLE;
    return module->kind == PCS_MODULE_FILE &&
           (wanted->build_id || wanted->content_hash || symbolizer->options.search.symfs ||
            module->identity_kind == PCS_IDENTITY_UNSTATED);
}

/* The module's files, or NULL. They last until the next call. */
static struct pcs_module_files *files_of(struct pcs_symbolizer *symbolizer, pcs_module_id id)
{
    static const enum pcs_lack reasons[] = {
        [PCS_ELF_MISSING] = PCS_LACK_MISSING,         [PCS_ELF_UNREADABLE] = PCS_LACK_UNREADABLE,
        [PCS_ELF_NOT_REGULAR] = PCS_LACK_NOT_REGULAR, [PCS_ELF_MALFORMED] = PCS_LACK_MALFORMED,
        [PCS_ELF_CHANGED] = PCS_LACK_CHANGED,
    };
    struct module_state *state = state_of(symbolizer, id);
    if (!state->cached || state->evictions != symbolizer->cache.evictions) {
        struct pcs_elf_wanted wanted;
        if (!id || !describe_wanted(symbolizer, id, &wanted, &state->reason))
            return NULL;
        state->cached = pcs_module_cache_get(&symbolizer->cache, &wanted);
        state->evictions = symbolizer->cache.evictions;
        state->reason = state->cached->files ? PCS_LACK_STRIPPED : reasons[state->cached->absence];
    }
    pcs_module_cache_touch(&symbolizer->cache, state->cached);
    return state->cached->files;
}

/* Whether what was just read from the module holds. If not, it will be opened and checked anew. */
static bool confirm(struct pcs_symbolizer *symbolizer, pcs_module_id id)
{
    struct pcs_cached_module *cached = state_of(symbolizer, id)->cached;
    if (pcs_module_confirm(cached->files))
        return true;
    pcs_module_cache_evict(&symbolizer->cache, cached);
    return false;
}

static pcs_string_id add_name(struct pcs_symbolizer *symbolizer, const char *name)
{
    return pcs_dict_add_string(
        symbolizer->dict, pcs_demangle(name, symbolizer->options.demangling, &symbolizer->scratch));
}

/* For a string that a cached module owns, so that its address stands for it. */
static pcs_string_id add_owned(struct pcs_symbolizer *symbolizer, const char *text, bool is_name)
{
    if (!text)
        return 0;
    if (symbolizer->texts_evictions != symbolizer->cache.evictions) {
        symbolizer->texts_evictions = symbolizer->cache.evictions;
        pcs_map_free(&symbolizer->texts);
    }
    struct pcs_map_entry *entry = pcs_map_add(&symbolizer->texts, (uintptr_t)text);
    if (!entry->number)
        entry->number =
            is_name ? add_name(symbolizer, text) : pcs_dict_add_string(symbolizer->dict, text);
    return (pcs_string_id)entry->number;
}

static pcs_symbol_id add_symbol(struct pcs_symbolizer *symbolizer, pcs_module_id module,
                                const struct pcs_symtab_entry *entry, uint32_t flags)
{
    struct pcs_symbol symbol = {.start = entry->start, .size = entry->size, .flags = flags};
    symbol.name = add_owned(symbolizer, entry->name, true);
    if (!entry->name) {
        struct pcs_buffer *text = &symbolizer->scratch;
        text->size = 0;
        pcs_buffer_string(text, pcs_base_name(path_of(symbolizer, module)));
        pcs_buffer_byte(text, '+');
        pcs_buffer_hex(text, entry->start);
        symbol.name = pcs_dict_add_string(symbolizer->dict, pcs_buffer_text(text));
        symbol.flags |= PCS_SYMBOL_PLACEHOLDER;
    }
    return pcs_dict_add_symbol(symbolizer->dict, &symbol);
}

/* In the order in which a copier would add them, so that a second run writes the same bytes. */
static pcs_source_id add_lines(struct pcs_symbolizer *symbolizer)
{
    pcs_source_id id = 0;
    for (size_t i = symbolizer->lines.chain.count; i-- > 0;) {
        const struct pcs_line *line = &symbolizer->lines.chain.items[i];
        struct pcs_source source = {.caller = id, .line = line->number};
        source.function = add_owned(symbolizer, line->inlined, true);
        source.file = add_owned(symbolizer, line->file, false);
        id = pcs_dict_add_source(symbolizer->dict, &source);
    }
    return id;
}

static bool has_name(const struct pcs_dict *dict, pcs_symbol_id symbol)
{
    return symbol && !(pcs_dict_symbol(dict, symbol)->flags & PCS_SYMBOL_PLACEHOLDER);
}

/* Fills `function`, whose size stays 0 if there is none, and the symbolizer's lines. */
static void look_up(struct pcs_symbolizer *symbolizer, const struct pcs_frame *frame,
                    bool wants_lines, struct pcs_symtab_entry *function)
{
    uint64_t offset = frame->offset - (frame->flags & PCS_FRAME_RETURN ? 1 : 0);
    struct pcs_module_files *files;
    for (int tries = 2; tries-- && (files = files_of(symbolizer, frame->module));) {
        if (!pcs_symtab_function(pcs_module_symtab(files), offset, function))
            function->size = 0;
        if (wants_lines)
            pcs_module_lines(files, offset, !symbolizer->options.no_inline, &symbolizer->lines);
        if (confirm(symbolizer, frame->module))
            return;
        function->size = symbolizer->lines.chain.count = 0;
    }
}

static void copy_frame(void *context, struct pcs_copier *copier, void *entry)
{
    struct pcs_symbolizer *symbolizer = context;
    struct pcs_frame *frame = entry;
    const struct pcs_dict *from = pcs_copier_from(copier);
    frame->module = pcs_copier_entry(copier, PCS_KIND_MODULE, frame->module);

    bool wants_name = !has_name(from, frame->symbol);
    bool wants_lines = !symbolizer->options.no_lines &&
                       (!frame->source || (!symbolizer->options.no_inline &&
                                           !pcs_dict_source(from, frame->source)->caller));
    struct pcs_symtab_entry function = {0};
    symbolizer->lines.chain.count = 0;
    if (wants_name || wants_lines)
        look_up(symbolizer, frame, wants_lines, &function);

    if (wants_name && function.size && (function.name || !frame->symbol))
        frame->symbol = add_symbol(symbolizer, frame->module, &function, 0);
    else
        frame->symbol = pcs_copier_entry(copier, PCS_KIND_SYMBOL, frame->symbol);
    if (symbolizer->lines.chain.count > (frame->source ? 1 : 0))
        frame->source = add_lines(symbolizer);
    else
        frame->source = pcs_copier_entry(copier, PCS_KIND_SOURCE, frame->source);
    state_of(symbolizer, frame->module)->has_unnamed |= !frame->symbol;
}

static void copy_symbol(void *symbolizer, struct pcs_copier *copier, void *entry)
{
    struct pcs_symbol *symbol = entry;
    symbol->name = add_name(symbolizer, pcs_dict_string(pcs_copier_from(copier), symbol->name));
}

static void copy_source(void *symbolizer, struct pcs_copier *copier, void *entry)
{
    struct pcs_source *source = entry;
    source->caller = pcs_copier_entry(copier, PCS_KIND_SOURCE, source->caller);
    source->function =
        add_name(symbolizer, pcs_dict_string(pcs_copier_from(copier), source->function));
    source->file = pcs_copier_entry(copier, PCS_KIND_STRING, source->file);
}

void pcs_symbolizer_attach(struct pcs_symbolizer *symbolizer, struct pcs_copier *copier)
{
    symbolizer->dict = pcs_copier_to(copier);
    pcs_copier_set_hook(copier, PCS_KIND_FRAME, copy_frame, symbolizer);
    pcs_copier_set_hook(copier, PCS_KIND_SYMBOL, copy_symbol, symbolizer);
    pcs_copier_set_hook(copier, PCS_KIND_SOURCE, copy_source, symbolizer);
}

static pcs_symbol_id find_variable(struct pcs_symbolizer *symbolizer,
                                   const struct pcs_region *region, uint64_t addr)
{
    struct pcs_module_files *files;
    struct pcs_symtab_entry entry;
    for (int tries = 2; tries-- && (files = files_of(symbolizer, region->module));) {
        bool found = pcs_symtab_variable(pcs_module_symtab(files), addr - region->base,
                                         region->code_offset, &entry);
        if (confirm(symbolizer, region->module))
            return found ? add_symbol(symbolizer, region->module, &entry, PCS_SYMBOL_VARIABLE) : 0;
    }
    return 0;
}

static pcs_string_id add_field(struct pcs_symbolizer *symbolizer, pcs_module_id module,
                               const char *name)
{
    return name && confirm(symbolizer, module) ? pcs_dict_add_string(symbolizer->dict, name) : 0;
}

static pcs_string_id find_static_field(struct pcs_symbolizer *symbolizer,
                                       const struct pcs_sample *sample)
{
    const struct pcs_region *region = pcs_dict_region(symbolizer->dict, sample->region);
    const struct pcs_frame *access = pcs_dict_frame(symbolizer->dict, sample->access);
    struct pcs_module_files *files = files_of(symbolizer, region->module);
    uint64_t shift, instruction;
    if (!files || !pcs_module_fields(files) ||
        !pcs_elf_code_shift(pcs_module_binary(files), region->code_offset, &shift))
        return 0;
    if (access->module != region->module ||
        !pcs_elf_address_of(pcs_module_binary(files), access->offset, &instruction))
        instruction = 0;
    return add_field(symbolizer, region->module,
                     pcs_fields_name_static(pcs_module_fields(files),
                                            sample->addr - region->base + shift, sample->size,
                                            instruction));
}

static pcs_string_id find_operand_field(struct pcs_symbolizer *symbolizer, pcs_frame_id frame)
{
    const struct pcs_frame *access = pcs_dict_frame(symbolizer->dict, frame);
    struct pcs_module_files *files = files_of(symbolizer, access->module);
    uint64_t instruction;
    if (!files || !pcs_module_fields(files) ||
        !pcs_elf_address_of(pcs_module_binary(files), access->offset, &instruction))
        return 0;
    return add_field(symbolizer, access->module,
                     pcs_fields_name_operand(pcs_module_fields(files), instruction));
}

/* A variable's own type says more than a pointer's, such as which element it is. */
static pcs_string_id find_field(struct pcs_symbolizer *symbolizer, const struct pcs_sample *sample)
{
    if (sample->variable) {
        struct recent_field *recent =
            &symbolizer
                 ->recent_fields[pcs_hash_u64(sample->addr + sample->region) % RECENT_ADDRESSES];
        if (recent->addr != sample->addr || recent->region != sample->region ||
            recent->size != sample->size)
            *recent = (struct recent_field){sample->addr, sample->region, sample->size,
                                            find_static_field(symbolizer, sample)};
        if (recent->field)
            return recent->field;
    }
    const struct pcs_map_entry *known = pcs_map_find(&symbolizer->operand_fields, sample->access);
    if (known)
        return (pcs_string_id)known->number;
    pcs_string_id field = find_operand_field(symbolizer, sample->access);
    pcs_map_add(&symbolizer->operand_fields, sample->access)->number = field;
    return field;
}

/* For a sample with a data address. */
static void name_access(struct pcs_symbolizer *symbolizer, struct pcs_sample *sample)
{
    const struct pcs_region *region = pcs_dict_region(symbolizer->dict, sample->region);
    if (!sample->variable && region->module) {
        struct recent_address *recent =
            &symbolizer->recent[pcs_hash_u64(sample->addr + sample->region) % RECENT_ADDRESSES];
        if (recent->addr != sample->addr || recent->region != sample->region)
            *recent = (struct recent_address){sample->addr, sample->region,
                                              find_variable(symbolizer, region, sample->addr)};
        sample->variable = recent->variable;
    }
    if (!sample->field && !symbolizer->options.no_lines)
        sample->field = find_field(symbolizer, sample);
}

static void add_amount(struct pcs_amount *sum, struct pcs_amount amount)
{
    sum->weight += amount.weight;
    sum->samples += amount.samples;
}

static void count_sample(struct pcs_symbolizer *symbolizer, const struct pcs_sample *sample)
{
    if (symbolizer->is_uncounted[sample->event])
        return;
    if (!symbolizer->counted_event)
        symbolizer->counted_event = sample->event + 1;
    symbolizer->shortfall.has_mixed_events |= symbolizer->counted_event != sample->event + 1;

    struct pcs_amount amount = {(double)pcs_sample_weight(sample), (double)sample->count};
    add_amount(&symbolizer->shortfall.total, amount);
    PCS_VEC_EXTEND(&symbolizer->has_named_samples, (size_t)sample->frame + 1);
    bool *is_named = &symbolizer->has_named_samples.items[sample->frame];
    const struct pcs_frame *frame = pcs_dict_frame(symbolizer->dict, sample->frame);
    *is_named = *is_named || has_name(symbolizer->dict, frame->symbol);
    if (!*is_named) {
        struct module_state *state = state_of(symbolizer, frame->module);
        add_amount(frame->symbol ? &state->in_placeholders : &state->unnamed, amount);
    }
}

static void report_module(struct pcs_symbolizer *symbolizer, pcs_module_id id)
{
    const struct module_state *state = &symbolizer->modules.items[id];
    struct pcs_shortfall *shortfall = &symbolizer->shortfall;
    const char *path = path_of(symbolizer, id);
    if (state->in_placeholders.samples)
        add_amount(&pcs_shortfall_entry(shortfall, path, PCS_LACK_STRIPPED)->amount,
                   state->in_placeholders);
    if (state->has_unnamed) {
        struct pcs_lacking_module *entry = pcs_shortfall_entry(shortfall, path, state->reason);
        add_amount(&entry->amount, state->unnamed);
    }
    for (size_t i = 0; state->is_named_later && i < shortfall->modules.count; i++) {
        struct pcs_lacking_module *entry = &shortfall->modules.items[i];
        entry->is_named_later |= entry->reason != PCS_LACK_STRIPPED && !strcmp(entry->path, path);
    }

    bool is_open = state->cached && state->evictions == symbolizer->cache.evictions;
    const char *trouble =
        is_open && state->cached->files ? pcs_module_trouble(state->cached->files) : NULL;
    if (trouble) {
        struct pcs_lacking_module *entry =
            pcs_shortfall_entry(shortfall, path, PCS_LACK_DEBUG_FILE);
        free(entry->detail);
        entry->detail = pcs_strdup(trouble);
    }
}

/* The dictionary is about to be cleared. */
static void end_epoch(struct pcs_symbolizer *symbolizer)
{
    for (pcs_module_id id = 1; id < symbolizer->modules.count; id++)
        report_module(symbolizer, id);
    symbolizer->modules.count = symbolizer->has_named_samples.count = 0;
    pcs_map_free(&symbolizer->texts);
    memset(symbolizer->recent, 0, sizeof symbolizer->recent);
    memset(symbolizer->recent_fields, 0, sizeof symbolizer->recent_fields);
    pcs_map_free(&symbolizer->operand_fields);
}

void pcs_symbolizer_annotate(struct pcs_symbolizer *symbolizer, struct pcs_record *record)
{
    switch (record->type) {
    case PCS_RECORD_SAMPLE:
        if (record->sample.origin != PCS_ORIGIN_NONE)
            name_access(symbolizer, &record->sample);
        count_sample(symbolizer, &record->sample);
        break;
    case PCS_RECORD_EVENT:
        symbolizer->is_uncounted[record->event.id] =
            (record->event.flags & PCS_EVENT_AUXILIARY) || record->event.role == PCS_ROLE_WATCH;
        break;
    case PCS_RECORD_NAME:
        state_of(symbolizer, record->name.module)->is_named_later = true;
        break;
    case PCS_RECORD_BEGIN:
    case PCS_RECORD_EPOCH:
    case PCS_RECORD_END:
        end_epoch(symbolizer);
        break;
    default:
        break;
    }
}

const struct pcs_shortfall *pcs_symbolizer_shortfall(struct pcs_symbolizer *symbolizer)
{
    pcs_shortfall_sort(&symbolizer->shortfall);
    return &symbolizer->shortfall;
}

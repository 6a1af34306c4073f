#include "report/sharing/advice.h"

#include <inttypes.h>

#include "report/sharing/remedy.h"

enum {
    MOST_BREAKS = 8,
    BLOCK_HEADER = 8, /* bytes that malloc keeps between blocks */
};

/* How each language says it. An @ stands for the line's size. */
static const struct wording {
    const char *pad_type, *pad_element, *align_member, *align_variable;
    const char *allocate; /* NULL where the allocator honours a type's alignment */
} wordings[] = {
    [PCS_LANGUAGE_UNKNOWN] =
        {
            "align the type to @ bytes, which pads it too",
            "make each element a struct that is aligned to @ bytes",
            "align to @ bytes",
            "align to @ bytes",
            "allocate it with aligned_alloc(@, size): malloc and calloc align only to 16 bytes",
        },
    [PCS_LANGUAGE_C] =
        {
            "put _Alignas(@) on its first member, which pads it too",
            "make each element a struct { _Alignas(@) T value; }",
            "put _Alignas(@) on",
            "put _Alignas(@) on",
            "allocate it with aligned_alloc(@, size), and clear it yourself if need be: malloc "
            "and calloc align only to 16 bytes",
        },
    [PCS_LANGUAGE_CXX] =
        {
            "declare the type alignas(@), which pads it too",
            "make each element a struct alignas(@) { T value; }",
            "put alignas(@) on",
            "put alignas(@) on",
            "allocate it with new or a container under C++17 or later, or with "
            "std::aligned_alloc(@, size): malloc and older C++ align only to 16 bytes",
        },
    [PCS_LANGUAGE_RUST] =
        {
            "declare the type #[repr(align(@))], which pads it too",
            "wrap each element in a #[repr(align(@))] struct Padded<T>(T)",
            "put a #[repr(align(@))] struct Padded<T>(T) around",
            "put a #[repr(align(@))] struct Padded<T>(T) around",
            NULL,
        },
    [PCS_LANGUAGE_GO] =
        {
            "add a last field _ [@]byte",
            "make each element a struct { value T; _ [@]byte }",
            "add a field _ [@]byte before",
            "move into a struct, between two fields _ [@]byte,",
            NULL,
        },
};

static void put_wording(struct pcs_buffer *out, const char *before, const char *wording,
                        const struct pcs_cacheline *line, const char *after)
{
    pcs_buffer_string(out, before);
    for (; *wording; wording++)
        if (*wording == '@')
            pcs_buffer_decimal(out, line->size);
        else
            pcs_buffer_byte(out, *wording);
    pcs_buffer_string(out, after);
}

const char *pcs_access_name(const struct pcs_cacheline_access *access)
{
    return access->field ? access->field : access->variable;
}

void pcs_append_bytes(struct pcs_buffer *out, const struct pcs_cacheline_access *access)
{
    pcs_buffer_decimal(out, access->offset);
    if (access->size > 1)
        pcs_buffer_printf(out, "-%u", access->offset + access->size - 1);
}

const char *pcs_finding_name(const struct pcs_finding *finding)
{
    const struct pcs_cacheline *line = finding->example;
    const struct pcs_cacheline_access *chief = pcs_chief_access(line);
    if (!line->named && chief->object.type && chief->object.is_scalar && chief->field)
        return chief->field;
    if (line->named && finding->line_count > 1 && chief->object.symbol)
        return chief->object.symbol;
    if (line->named || (!finding->type && !finding->alloc))
        return line->label;
    return finding->type ? finding->type : finding->alloc;
}

static void put_place(struct pcs_buffer *out, const struct pcs_cacheline_access *access,
                      const struct pcs_cacheline_access *other)
{
    const char *name = pcs_access_name(access);
    if (name)
        pcs_buffer_string(out, name);
    if (name && name != pcs_access_name(other))
        return;
    pcs_buffer_printf(out, "%s%s ", name ? " at " : "", access->size > 1 ? "bytes" : "byte");
    pcs_append_bytes(out, access);
}

static void put_pair(struct pcs_buffer *out, const struct pcs_conflict *conflict)
{
    put_place(out, conflict->below, conflict->above);
    pcs_buffer_string(out, " and ");
    put_place(out, conflict->above, conflict->below);
}

/* "elements 0 and 1 of the calloc at main x.c:12, which starts 16 bytes past a line" */
static void put_block(struct pcs_buffer *out, const struct pcs_cacheline *line,
                      const struct pcs_conflict *conflict)
{
    const struct pcs_accessed_object *a = &conflict->below->object, *b = &conflict->above->object;
    if (!a->alloc || !a->alloc_size || a->alloc != b->alloc)
        return;
    pcs_buffer_string(out, " (");
    if (a->size && a->alloc_offset / a->size != b->alloc_offset / a->size)
        pcs_buffer_printf(out, "elements %" PRIu64 " and %" PRIu64 " of ",
                          a->alloc_offset / a->size, b->alloc_offset / a->size);
    else
        pcs_buffer_string(out, "in ");
    pcs_buffer_printf(out, "the %s at %s", a->allocator ? a->allocator : "allocation", a->alloc);
    uint64_t past = (conflict->below->offset - a->alloc_offset) % line->size;
    if (past)
        pcs_buffer_printf(out, ", which starts %" PRIu64 " bytes past a line", past);
    pcs_buffer_byte(out, ')');
}

static void put_breaks(struct pcs_buffer *out, const struct pcs_remedy *remedy, bool of_variables)
{
    for (size_t i = 0; i < PCS_MIN(remedy->break_count, (size_t)MOST_BREAKS); i++) {
        const struct pcs_cacheline_access *access = remedy->breaks[i];
        pcs_buffer_string(out, i == 0 ? " " : i + 1 == remedy->break_count ? " and " : ", ");
        if (of_variables && access->object.symbol)
            pcs_buffer_string(out, access->object.symbol);
        else
            put_place(out, access, &(struct pcs_cacheline_access){0});
    }
    if (remedy->break_count > MOST_BREAKS)
        pcs_buffer_printf(out, " and %zu more", remedy->break_count - MOST_BREAKS);
}

static void advise_on(struct pcs_buffer *out, const struct pcs_cacheline *line,
                      const struct pcs_remedy *remedy, enum pcs_neighbours kind,
                      const struct wording *say)
{
    const struct pcs_conflict *conflict = &remedy->conflicts[kind];
    const struct pcs_accessed_object *object = &conflict->below->object;
    put_pair(out, conflict);
    switch (kind) {
    case PCS_NEIGHBOURS_OBJECTS:
        pcs_buffer_printf(out, " are in neighbouring objects of %s", object->type);
        put_block(out, line, conflict);
        if (object->align < line->size)
            put_wording(out, ": ", say->pad_type, line, ".");
        else
            pcs_buffer_string(out, ": the type is aligned, but the memory is not.");
        return;
    case PCS_NEIGHBOURS_ELEMENTS:
        pcs_buffer_printf(out, " are neighbouring %s", line->is_striped ? "locks" : "elements");
        put_block(out, line, conflict);
        if (line->is_interleaved)
            pcs_buffer_string(out, ": give each thread one contiguous part of the array.");
        else
            put_wording(out, ": ", say->pad_element, line,
                        line->is_striped ? "." : ", or give each thread whole lines of them.");
        return;
    case PCS_NEIGHBOURS_FIELDS:
        pcs_buffer_string(out, " are fields of one object");
        put_block(out, line, conflict);
        put_wording(out, ": ", say->align_member, line, "");
        put_breaks(out, remedy, false);
        pcs_buffer_byte(out, '.');
        return;
    case PCS_NEIGHBOURS_VARIABLES:
        /* The linker may put them in another order next time. */
        put_wording(out, " are separate variables: ", say->align_variable, line, " ");
        pcs_buffer_printf(out, "%s%s", object->symbol, remedy->break_count > 1 ? "," : " and");
        put_breaks(out, remedy, true);
        pcs_buffer_byte(out, '.');
        return;
    case PCS_NEIGHBOURS_BLOCKS:
        pcs_buffer_printf(out,
                          " are in separate heap blocks, from %s: make each block %u bytes "
                          "longer than it needs to be, and leave those bytes unused.",
                          object->alloc ? object->alloc : "one heap", line->size);
        return;
    default:
        pcs_buffer_printf(out,
                          " must go on separate cache lines: align each, or the object "
                          "that holds it, to %u bytes.",
                          line->size);
    }
}

/* Without allocation sites, the end of one block and the start of the next look like one array. */
static bool may_be_two_blocks(const struct pcs_cacheline *line, const struct pcs_conflict *conflict)
{
    return conflict->below && !conflict->below->object.alloc_size && !line->is_striped &&
           conflict->above->offset >=
               conflict->below->offset + conflict->below->size + BLOCK_HEADER;
}

static void advise_separating(struct pcs_buffer *out, const struct pcs_cacheline *line)
{
    const struct pcs_remedy remedy = pcs_remedy_for(line);
    const struct wording *say =
        &wordings[remedy.language < PCS_COUNT(wordings) ? remedy.language : 0];
    pcs_buffer_string(out, "Fix:");
    const size_t begun = out->size;
    for (enum pcs_neighbours kind = 0; kind < PCS_NEIGHBOURS_KINDS; kind++) {
        if (!remedy.conflicts[kind].below || (kind == PCS_NEIGHBOURS_UNKNOWN && out->size > begun))
            continue;
        pcs_buffer_string(out, out->size > begun ? " Also, " : " ");
        advise_on(out, line, &remedy, kind, say);
    }
    if (out->size == begun)
        pcs_buffer_string(out, " put each thread's data on cache lines of its own.");
    if (line->memory != PCS_MEMORY_HEAP || line->is_interleaved ||
        remedy.conflicts[PCS_NEIGHBOURS_BLOCKS].below)
        return;
    if (say->allocate)
        put_wording(out, " It is on the heap, so ", say->allocate, line, ".");
    if (may_be_two_blocks(line, &remedy.conflicts[PCS_NEIGHBOURS_ELEMENTS]))
        pcs_buffer_printf(out,
                          " But if each thread has a heap block of its own, as pcap-rec --alloc "
                          "would tell, just leave %u unused bytes at the end of each.",
                          line->size);
}

static bool is_lock(const struct pcs_cacheline *line)
{
    for (size_t i = 0; i < line->access_count; i++)
        if (line->accesses[i].is_contended && line->accesses[i].atomic == PCS_ATOMIC_EXCHANGE)
            return true;
    return false;
}

void pcs_advise_on_finding(struct pcs_buffer *out, const struct pcs_finding *finding)
{
    const struct pcs_cacheline *line = finding->example;
    if (finding->sharing == PCS_SHARING_FALSE)
        advise_separating(out, line);
    else if (pcs_chief_access(line)->object.is_reference_count)
        pcs_buffer_string(out, "Fix: each copy of the pointer changes the count. Pass it by "
                               "reference, or give each thread its own object.");
    else if (is_lock(line))
        pcs_buffer_string(out, "Fix: take this lock or exchange less often, or split the data "
                               "so that each thread mostly has its own copy.");
    else
        pcs_buffer_string(out, "Fix: give each thread its own copy and combine them later, or "
                               "touch the data less often.");
}

void pcs_explain_finding(struct pcs_buffer *out, const struct pcs_finding *finding)
{
    const struct pcs_cacheline *line = finding->example;
    if (line->is_interleaved)
        pcs_buffer_string(out,
                          "The threads write interleaved elements. Each line moves between their "
                          "CPUs on every pass, and with each write when they are in step.");
    else if (line->sharing == PCS_SHARING_FALSE)
        pcs_buffer_printf(
            out, "The threads %s, but each write takes the whole line away from the others.",
            line->is_striped ? "hold different locks" : "use different bytes");
    else if (line->is_separable)
        pcs_buffer_string(out, "The threads use the same bytes, and write to them.");
    else
        pcs_buffer_string(out, "The threads use the same bytes, and write to them, so padding "
                               "will not help.");
    if (line->mixed)
        pcs_buffer_printf(out,
                          " Of the conflicts, %.0f%% are false sharing, which padding would end, "
                          "and %.0f%% are over the same bytes.",
                          100 * line->false_share, 100 - 100 * line->false_share);
    else if (line->sharing == PCS_SHARING_TRUE && line->is_separable)
        pcs_buffer_string(out,
                          " They also use different ones at once, so padding may help a little.");
}

void pcs_explain_near_miss(struct pcs_buffer *out, const struct pcs_near_miss *miss)
{
    const struct pcs_cacheline_access *below = miss->below, *above = miss->above;
    pcs_buffer_printf(out, "Two threads use %s", below->field ? below->field : "bytes");
    if (above->field && above->field != below->field)
        pcs_buffer_printf(out, " and %s", above->field);
    pcs_buffer_printf(out, " on neighbouring lines of the heap (0x%" PRIx64 "), %u bytes apart",
                      miss->line->address,
                      miss->line->size + above->offset - below->offset - below->size);
    if (below->function)
        pcs_buffer_printf(out, ", in %s", below->function);
    pcs_buffer_printf(out,
                      ". Unless that memory is aligned to %u bytes on purpose, another run or "
                      "another allocator may put them on one line.",
                      miss->line->size);
}

void pcs_explain_blindness(struct pcs_buffer *out, const struct pcs_blindness *blindness)
{
    if (blindness->percent <= 0 && !blindness->lacks_addresses) {
        pcs_buffer_printf(out,
                          "the machine's cache lines have %u bytes, and each %d are judged alone",
                          blindness->longer_line, PCS_LONGEST_CACHELINE);
        return;
    }
    if (blindness->is_undecoded) {
        pcs_buffer_string(out, PCS_UNDECODED_WHY);
        return;
    }
    if (blindness->percent > 0) {
        pcs_buffer_printf(
            out, "%.0f%% of the threads' time is at instructions whose data was never seen",
            blindness->percent);
        if (blindness->reason == PCS_NO_ADDRESS_NO_CODE)
            pcs_buffer_string(out, ", in code that could not be read, such as a JIT's");
        else if (blindness->function)
            pcs_buffer_printf(out, ", most of it in %s", blindness->function);
        if (blindness->srcline)
            pcs_buffer_printf(out, " at %s", blindness->srcline);
    } else {
        pcs_buffer_string(out, "hardly any of the threads' samples tell which data they touched");
    }
    bool is_readable = blindness->reason != PCS_NO_ADDRESS_NO_CODE;
    if (is_readable && blindness->coverage == PCS_UNCOVERED)
        pcs_buffer_string(out, "; record again with breakpoints: pcap-rec --watch");
    else if (is_readable && blindness->coverage == PCS_PASSED_OVER)
        pcs_buffer_string(out,
                          "; threads that sleep very often get no breakpoints, so record under "
                          "a heavier load, with pcap-rec --watch");
    else if (blindness->reason == PCS_NO_ADDRESS_OVERWRITTEN)
        pcs_buffer_string(out, "; record for longer, or with pcap-rec --watch");
    else
        pcs_buffer_string(out, "; only pcap-rec --mem, on a machine with a PMU, can see it");
}

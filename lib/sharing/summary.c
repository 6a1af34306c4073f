#include "sharing/summary.h"

#include <inttypes.h>

#include "base/buckets.h"
#include "base/numbers.h"
#include "calltree/alloc_site.h"
#include "calltree/user_code.h"
#include "format/words.h"
#include "sharing/causes.h"
#include "sharing/delays.h"
#include "sharing/near_miss.h"

struct sighted {
    struct pcs_cacheline_access access;
    uint32_t id;
};

/* What a frame is called. */
struct code {
    bool is_known;
    const char *symbol, *function, *srcline;
    enum pcs_language language;
};

struct summarizer {
    const struct pcs_evidence *lines;
    struct pcs_labels *labels;
    struct pcs_arena *arena;
    struct pcs_buckets accesses, meetings; /* by line; each item is an id less 1 */
    uint32_t *places;                      /* by access id: its index in its line's summary */
    PCS_VEC(struct sighted) sighted;
    struct pcs_meeting *met; /* of all lines, in the order of `meetings` */
    struct code *codes;      /* by frame */
    struct pcs_cacheline *summaries;
    struct pcs_cacheline_access **lone; /* by manner: an access that is all of its line */
};

static uint32_t line_of_access(const void *lines, size_t item)
{
    return pcs_access_key(lines, (uint32_t)item + 1)->line;
}

static uint32_t line_of_meeting(const void *context, size_t item)
{
    const struct pcs_evidence *lines = context;
    const struct pcs_meeting_key *meeting = pcs_set_key(&lines->meetings, (uint32_t)item + 1);
    return pcs_access_key(lines, meeting->owner)->line;
}

static enum pcs_language language_of(const char *file)
{
    static const struct {
        const char *suffix;
        enum pcs_language language;
    } suffixes[] = {{".c", PCS_LANGUAGE_C},     {".cc", PCS_LANGUAGE_CXX},
                    {".cpp", PCS_LANGUAGE_CXX}, {".cxx", PCS_LANGUAGE_CXX},
                    {".hpp", PCS_LANGUAGE_CXX}, {".rs", PCS_LANGUAGE_RUST},
                    {".go", PCS_LANGUAGE_GO}};
    const char *suffix = strrchr(file, '.');
    for (size_t i = 0; suffix && i < PCS_COUNT(suffixes); i++)
        if (strcmp(suffix, suffixes[i].suffix) == 0)
            return suffixes[i].language;
    return PCS_LANGUAGE_UNKNOWN;
}

/* Every std::atomic is updated on the same line of one header. The line to show is the user's. */
static const struct code *code_of(struct summarizer *summarizer, pcs_frame_id frame)
{
    struct pcs_labels *labels = summarizer->labels;
    struct code *code = &summarizer->codes[frame];
    if (code->is_known)
        return code;
    pcs_source_id id = pcs_user_source(labels->dict, frame);
    if (!id)
        id = pcs_dict_frame(labels->dict, frame)->source;
    const struct pcs_source *source = pcs_dict_source(labels->dict, id);
    *code = (struct code){
        .is_known = true,
        .symbol = pcs_label_get(labels, pcs_label_symbol(labels, frame)),
        .function = pcs_label_get(labels, pcs_label_string(labels, source->function)),
        .srcline = pcs_label_get(labels, pcs_label_srcline(labels, id)),
        .language = language_of(pcs_dict_string(labels->dict, source->file)),
    };
    if (!code->function)
        code->function = code->symbol;
    return code;
}

static uint32_t member_at(const struct pcs_dict *dict, const struct pcs_type *type, uint32_t offset)
{
    uint32_t start = 0;
    for (pcs_member_id id = type->members; id; id = pcs_dict_type_member(dict, id)->next)
        if (pcs_dict_type_member(dict, id)->offset <= offset)
            start = PCS_MAX(start, pcs_dict_type_member(dict, id)->offset);
    return start;
}

static struct pcs_accessed_object describe_object(struct pcs_labels *labels,
                                                  const struct pcs_access_manner *manner)
{
    const struct pcs_type *type = pcs_dict_type(labels->dict, manner->type);
    pcs_string_id variable = pcs_dict_symbol(labels->dict, manner->variable)->name;
    return (struct pcs_accessed_object){
        .type = pcs_label_get(labels, pcs_label_string(labels, type->name)),
        .size = type->size,
        .align = type->align,
        .offset = manner->typeoff,
        .member = member_at(labels->dict, type, manner->typeoff),
        .is_indexed = manner->is_indexed,
        .is_scalar = type->form == PCS_FORM_SCALAR,
        .is_library = type->is_library,
        .is_reference_count = type->form == PCS_FORM_REFERENCE_COUNT,
        .symbol = pcs_label_get(labels, pcs_label_string(labels, variable)),
        .alloc = pcs_label_get(labels, pcs_label_alloc(labels, manner->alloc)),
        .allocator = pcs_label_get(labels, pcs_label_string(labels, manner->allocator)),
        .alloc_size = manner->alloc_size,
        .alloc_offset = manner->alloc_offset,
    };
}

/* What has faded, but is not yet forgotten, still shows. */
static uint64_t whole_count(double count)
{
    return count >= 0.125 && count < 1 ? 1 : pcs_round(count);
}

static struct pcs_cacheline_access describe_access(struct summarizer *summarizer, uint32_t id)
{
    struct pcs_labels *labels = summarizer->labels;
    const struct pcs_access_manner *manner = pcs_access_manner(summarizer->lines, id);
    const struct pcs_access_counts *counts = &summarizer->lines->access_counts.items[id];
    const uint32_t line = pcs_access_key(summarizer->lines, id)->line;
    uint64_t offset = summarizer->lines->states.items[line].module_offset + manner->offset;
    const struct code *code = code_of(summarizer, manner->frame);
    const struct code *users = manner->caller ? code_of(summarizer, manner->caller) : code;
    enum pcs_language language = pcs_dict_type(labels->dict, manner->type)->language;
    return (struct pcs_cacheline_access){
        .offset = manner->offset,
        .size = manner->size,
        .pid = manner->pid,
        .tid = manner->tid,
        .reads = whole_count(counts->reads),
        .writes = whole_count(counts->writes),
        .samples = whole_count(counts->samples),
        .watched = whole_count(counts->watched),
        .field = pcs_label_get(labels, pcs_label_string(labels, manner->field)),
        .variable = pcs_label_get(labels, pcs_label_variable(labels, manner->variable, offset)),
        .bursts = {(uint32_t)whole_count(counts->bursts[0]),
                   (uint32_t)whole_count(counts->bursts[1])},
        .writing_bursts = {(uint32_t)whole_count(counts->writing_bursts[0]),
                           (uint32_t)whole_count(counts->writing_bursts[1])},
        .atomic = manner->atomic,
        .symbol = code->symbol,
        .srcline = code->srcline,
        .function = users->function,
        .function_srcline = users->srcline,
        .is_in_library = manner->caller != 0,
        .language = users->language ? users->language : language,
        .object = describe_object(labels, manner),
    };
}

static int compare_accesses(const void *left, const void *right)
{
    return pcs_compare_accesses(left, right, true);
}

/*
 * Of one function's library calls on the same bytes, some may have lost the name on the way, as an
 * unoptimized lock_guard's unlock does. `items` is in order of offset.
 */
static void share_names(struct sighted *items, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct pcs_cacheline_access *named = NULL;
        for (; end < count && items[end].access.offset == items[first].access.offset; end++)
            if (!named && items[end].access.is_in_library && items[end].access.field)
                named = &items[end].access;
        for (size_t i = first; named && i < end; i++) {
            struct pcs_cacheline_access *access = &items[i].access;
            if (!access->field && access->is_in_library && access->pid == named->pid &&
                access->function == named->function &&
                access->object.alloc == named->object.alloc) {
                access->field = named->field;
                access->object = named->object;
            }
        }
    }
}

static bool have_same_counts(const struct pcs_cacheline_access *a,
                             const struct pcs_cacheline_access *b)
{
    return a->samples == b->samples && a->reads == b->reads && a->writes == b->writes &&
           !a->watched && !b->watched;
}

/* Most lines were seen just once, and many in the same manner. Those share one description. */
static struct pcs_cacheline_access *keep_lone(struct summarizer *summarizer, uint32_t id)
{
    const struct pcs_cacheline_access access = describe_access(summarizer, id);
    struct pcs_cacheline_access **known =
        &summarizer->lone[pcs_access_key(summarizer->lines, id)->manner];
    if (!*known || (*known)->variable != access.variable || !have_same_counts(*known, &access)) {
        *known = pcs_arena_alloc(summarizer->arena, sizeof access);
        **known = access;
    }
    return *known;
}

/* Sorts the line's accesses, and sums those that read alike. */
static void list_accesses(struct summarizer *summarizer, uint32_t line,
                          struct pcs_cacheline_evidence *evidence)
{
    const struct pcs_buckets *buckets = &summarizer->accesses;
    if (buckets->starts[line + 1] - buckets->starts[line] == 1) {
        evidence->accesses = keep_lone(summarizer, buckets->items[buckets->starts[line]] + 1);
        evidence->access_count = 1;
        return;
    }
    summarizer->sighted.count = 0;
    for (size_t at = buckets->starts[line]; at < buckets->starts[line + 1]; at++) {
        uint32_t id = buckets->items[at] + 1;
        PCS_VEC_PUSH(&summarizer->sighted, (struct sighted){describe_access(summarizer, id), id});
    }
    PCS_VEC_SORT(&summarizer->sighted, compare_accesses);
    share_names(summarizer->sighted.items, summarizer->sighted.count);

    struct pcs_cacheline_access *list =
        pcs_arena_alloc(summarizer->arena, summarizer->sighted.count * sizeof *list);
    size_t count = 0;
    for (size_t i = 0; i < summarizer->sighted.count; i++) {
        const struct sighted *next = &summarizer->sighted.items[i];
        if (count && compare_accesses(&list[count - 1], &next->access) == 0)
            pcs_add_access(&list[count - 1], &next->access);
        else
            list[count++] = next->access;
        summarizer->places[next->id] = (uint32_t)count - 1;
    }
    evidence->accesses = list;
    evidence->access_count = count;
}

static void list_meetings(struct summarizer *summarizer, uint32_t line,
                          struct pcs_cacheline_evidence *evidence)
{
    const struct pcs_buckets *buckets = &summarizer->meetings;
    for (size_t at = buckets->starts[line]; at < buckets->starts[line + 1]; at++) {
        uint32_t id = buckets->items[at] + 1;
        const struct pcs_meeting_key *key = pcs_set_key(&summarizer->lines->meetings, id);
        summarizer->met[at] = (struct pcs_meeting){
            .owner = summarizer->places[key->owner],
            .other = summarizer->places[key->other],
            .counts = summarizer->lines->meeting_counts.items[id],
        };
    }
    evidence->meetings = summarizer->met + buckets->starts[line];
    evidence->meeting_count = buckets->starts[line + 1] - buckets->starts[line];
}

/* Of a line's busy variables the first, since the very busiest would change from run to run. */
static pcs_symbol_id chief_variable(const struct summarizer *summarizer, uint32_t line)
{
    const struct pcs_evidence *lines = summarizer->lines;
    const struct pcs_buckets *buckets = &summarizer->accesses;
    const struct pcs_dict *dict = summarizer->labels->dict;
    struct {
        pcs_symbol_id variable;
        double samples;
    } starting_at[PCS_LONGEST_CACHELINE] = {0};
    double busiest = 0;
    for (size_t at = buckets->starts[line]; at < buckets->starts[line + 1]; at++) {
        uint32_t id = buckets->items[at] + 1;
        pcs_symbol_id variable = pcs_access_manner(lines, id)->variable;
        if (!variable)
            continue;
        uint64_t start =
            pcs_dict_symbol(dict, variable)->start - lines->states.items[line].module_offset;
        size_t byte = start < PCS_LONGEST_CACHELINE ? start : 0;
        starting_at[byte].variable = variable;
        starting_at[byte].samples += lines->access_counts.items[id].samples;
        busiest = PCS_MAX(busiest, starting_at[byte].samples);
    }
    for (size_t byte = 0; byte < PCS_LONGEST_CACHELINE; byte++)
        if (starting_at[byte].variable && starting_at[byte].samples * 16 >= busiest)
            return starting_at[byte].variable;
    return 0;
}

static void name_line(struct summarizer *summarizer, uint32_t line, struct pcs_cacheline *summary)
{
    struct pcs_labels *labels = summarizer->labels;
    const struct pcs_cacheline_state *state = &summarizer->lines->states.items[line];
    summary->mapping = pcs_label_get(labels, pcs_label_mapping(labels, state->region));
    summary->label = pcs_label_get(
        labels, pcs_label_variable(labels, chief_variable(summarizer, line), state->module_offset));
    summary->named = summary->label != NULL;
    uint32_t kind = pcs_dict_region(labels->dict, state->region)->kind;
    if (summary->named)
        summary->memory = PCS_MEMORY_STATIC;
    else if (kind == PCS_REGION_STACK || state->stack_tid)
        summary->memory = PCS_MEMORY_STACK;
    else if (kind == PCS_REGION_HEAP || kind == PCS_REGION_ANONYMOUS)
        summary->memory = PCS_MEMORY_HEAP;

    if (summary->named)
        return;
    if (state->stack_tid)
        pcs_buffer_printf(&labels->text, "[stack of thread %" PRIu32 "]", state->stack_tid);
    else if (kind == PCS_REGION_FILE && *summary->mapping != '[')
        pcs_buffer_printf(&labels->text, "%s+0x%" PRIx64, summary->mapping, state->file_offset);
    summary->label =
        labels->text.size ? pcs_label_get(labels, pcs_label_text(labels)) : summary->mapping;
}

static const char *identify(struct summarizer *summarizer, uint32_t line)
{
    const struct pcs_cacheline_key *key = pcs_line_key(summarizer->lines, line);
    const char *mode = pcs_word(PCS_WORDS_MODE, key->mode);
    struct pcs_buffer *text = &summarizer->labels->text;
    if (mode)
        pcs_buffer_printf(text, "%u:%s:", key->recording, mode);
    else
        pcs_buffer_printf(text, "%u:mode%u:", key->recording, key->mode);
    if (key->in_file)
        pcs_buffer_printf(text, "file%u.%u.%" PRIu64 ".%" PRIu64 ":", key->major, key->minor,
                          key->inode, key->generation);
    else if (key->space || key->inode)
        pcs_buffer_printf(text, "pid%u.%u:", summarizer->lines->states.items[line].pid, key->space);
    pcs_buffer_hex(text, key->position);
    const char *id = pcs_arena_copy(summarizer->arena, text->bytes, text->size);
    text->size = 0;
    return id;
}

static struct pcs_judged summarize(struct summarizer *summarizer, uint32_t line)
{
    const struct pcs_cacheline_state *state = &summarizer->lines->states.items[line];
    struct pcs_cacheline_evidence evidence = {
        .intervals = &summarizer->lines->intervals.items[state->intervals]};
    list_accesses(summarizer, line, &evidence);
    list_meetings(summarizer, line, &evidence);

    struct pcs_cacheline *summary = &summarizer->summaries[line];
    summary->id = identify(summarizer, line);
    summary->address = state->address;
    summary->size = pcs_line_key(summarizer->lines, line)->size;
    summary->crowded = state->crowded;
    summary->accesses = evidence.accesses;
    summary->access_count = evidence.access_count;
    name_line(summarizer, line, summary);
    pcs_sharing_judge(summary, &evidence);
    return (struct pcs_judged){summary, evidence};
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct summarizer *summarizer = context;
    const struct pcs_cacheline *a = ((const struct pcs_judged *)left)->line;
    const struct pcs_cacheline *b = ((const struct pcs_judged *)right)->line;
    const uint32_t id_a = (uint32_t)(a - summarizer->summaries);
    const uint32_t id_b = (uint32_t)(b - summarizer->summaries);
    if (a->label != b->label)
        return strcmp(a->label, b->label);
    const struct pcs_cacheline_key *key_a = pcs_line_key(summarizer->lines, id_a);
    const struct pcs_cacheline_key *key_b = pcs_line_key(summarizer->lines, id_b);
    if (key_a->recording != key_b->recording)
        return PCS_COMPARE(key_a->recording, key_b->recording);
    return a->address != b->address ? PCS_COMPARE(a->address, b->address) : strcmp(a->id, b->id);
}

const struct pcs_cacheline *pcs_summarize_cachelines(const struct pcs_evidence *lines,
                                                     struct pcs_labels *labels,
                                                     struct pcs_arena *arena, uint32_t *ranks,
                                                     struct pcs_findings *findings)
{
    const uint32_t count = lines->keys.count;
    const size_t bound = (size_t)count + 1;
    struct summarizer summarizer = {
        .lines = lines,
        .labels = labels,
        .arena = arena,
        .accesses = pcs_buckets_fill(bound, lines->accesses.count, line_of_access, lines),
        .meetings = pcs_buckets_fill(bound, lines->meetings.count, line_of_meeting, lines),
        .places = pcs_alloc((size_t)lines->accesses.count + 1, sizeof(uint32_t)),
        .met = pcs_alloc((size_t)lines->meetings.count + 1, sizeof(struct pcs_meeting)),
        .codes =
            pcs_alloc((size_t)labels->dict->tables[PCS_KIND_FRAME].count + 1, sizeof(struct code)),
        .lone = pcs_alloc((size_t)lines->manners.count + 1, sizeof(struct pcs_cacheline_access *)),
        .summaries = pcs_arena_alloc(arena, bound * sizeof(struct pcs_cacheline)),
    };
    struct pcs_judged *ordered = pcs_alloc(bound, sizeof *ordered);
    for (uint32_t line = 1; line <= count; line++)
        ordered[line - 1] = summarize(&summarizer, line);
    qsort_r(ordered, count, sizeof *ordered, compare_lines, &summarizer);
    uint32_t *order = pcs_alloc(bound, sizeof *order);
    for (uint32_t place = 0; place < count; place++) {
        order[place] = (uint32_t)(ordered[place].line - summarizer.summaries);
        ranks[order[place]] = place + 1;
    }

    *findings = (struct pcs_findings){0};
    pcs_find_causes(ordered, count, arena, findings);
    pcs_charge_delays(lines, summarizer.summaries, findings);
    pcs_find_near_misses(lines, summarizer.summaries, order, count, arena, findings);
    findings->blindness = pcs_find_blind_spots(lines, summarizer.summaries, labels);

    free(order);
    free(ordered);
    pcs_buckets_free(&summarizer.accesses);
    pcs_buckets_free(&summarizer.meetings);
    free(summarizer.places);
    free(summarizer.met);
    free(summarizer.codes);
    free(summarizer.lone);
    PCS_VEC_FREE(&summarizer.sighted);
    return summarizer.summaries;
}

#include "ingest/stacks.h"

#include <stdio.h>

#include "base/file.h"
#include "ingest/generated_code.h"
#include "resolve/memory.h"

enum {
    KERNEL_MAX_STACK = 127, /* the default of kernel.perf_event_max_stack */
    SHORT_LBR = 16,
    LONG_LBR = 32,
    RECENT_STACKS = 64,
    FRAME_EDGE_BYTES = 4096, /* hold a frame's return address and saved registers */
};

struct level {
    pcs_frame_id frame;
    pcs_stack_id stack; /* the one that ends in it */
};

/* A thread's last stack, outermost first. The next one is mostly the same. */
struct recent {
    uint64_t generation;
    enum pcs_stack_end end;
    PCS_VEC(struct level) levels;
};

struct pcs_stacks {
    const struct pcs_machine *machine;
    struct pcs_dict *dict;
    struct pcs_resolver *resolver;
    struct pcs_objects *objects;
    struct pcs_unwinder *unwinder;
    struct pcs_generated_code generated;
    bool has_met_generated_code;
    struct recent recent[RECENT_STACKS];
    bool has_long_lbr; /* a sample has shown it */

    /* Of the sample at hand. */
    const struct pcs_perf_event *event;
    uint32_t pid;
    bool in_kernel;
    struct pcs_stack_extent extent;
    enum pcs_stack_end end;
    enum pcs_cut cut;              /* if the end is a cut, and more is known than that says */
    pcs_module_id outermost;       /* of the last frame that was found, if the end is a cut */
    PCS_VEC(pcs_frame_id) callers; /* innermost first */
    PCS_VEC(uint64_t) ips;
};

/* A callchain's parts, each of which begins with the ip at which it was left. */
struct chain {
    struct pcs_perf_words kernel, user;
};

struct pcs_stacks *pcs_stacks_new(const struct pcs_machine *machine, struct pcs_dict *dict,
                                  struct pcs_resolver *resolver, struct pcs_objects *objects,
                                  struct pcs_jit_names *jit_names)
{
    struct pcs_stacks *stacks = PCS_NEW(struct pcs_stacks);
    stacks->machine = machine;
    stacks->dict = dict;
    stacks->resolver = resolver;
    stacks->objects = objects;
    stacks->generated = (struct pcs_generated_code){machine, resolver, .names = jit_names};
    return stacks;
}

void pcs_stacks_free(struct pcs_stacks *stacks)
{
    for (size_t i = 0; i < RECENT_STACKS; i++)
        PCS_VEC_FREE(&stacks->recent[i].levels);
    PCS_VEC_FREE(&stacks->callers);
    PCS_VEC_FREE(&stacks->ips);
    pcs_generated_code_free(&stacks->generated);
    if (stacks->unwinder)
        pcs_unwinder_free(stacks->unwinder);
    free(stacks);
}

static struct chain split_chain(struct pcs_perf_words words, bool in_kernel)
{
    struct chain chain = {0};
    uint64_t context = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    for (size_t first = 0, end; first < words.count; first = end + 1) {
        for (end = first; end < words.count && pcs_perf_word(words, end) < PERF_CONTEXT_MAX;)
            end++;
        struct pcs_perf_words part = {words.bytes + first * sizeof(uint64_t), end - first};
        if (context == PERF_CONTEXT_KERNEL && !chain.kernel.count)
            chain.kernel = part;
        else if (context == PERF_CONTEXT_USER && !chain.user.count)
            chain.user = part;
        if (end < words.count)
            context = pcs_perf_word(words, end);
    }
    return chain;
}

/* False if one is no code. A frame pointer that was none leads to such addresses. */
static bool add_all(struct pcs_stacks *stacks, const uint64_t *ips, size_t count, uint32_t flags)
{
    PCS_VEC_RESERVE(&stacks->callers, stacks->callers.count + count);
    size_t added = pcs_resolver_callers(stacks->resolver, stacks->pid, ips, count, flags,
                                        stacks->callers.items + stacks->callers.count);
    stacks->callers.count += added;
    return added == count;
}

static bool add_caller(struct pcs_stacks *stacks, uint64_t ip, uint32_t flags)
{
    return add_all(stacks, &ip, 1, flags);
}

static bool add_return_addresses(struct pcs_stacks *stacks, struct pcs_perf_words part,
                                 uint32_t flags)
{
    uint64_t *ips = PCS_VEC_RESERVE(&stacks->ips, part.count);
    size_t count = 0;
    /* With 0, the outermost frame says that nobody called it. */
    while (count + 1 < part.count && (ips[count] = pcs_perf_word(part, count + 1)))
        count++;
    return count == 0 || add_all(stacks, ips, count, flags | PCS_FRAME_RETURN);
}

/* The first user frame is the sample's own, unless the thread was in the kernel. */
static bool add_user_ip(struct pcs_stacks *stacks, uint64_t ip)
{
    return !stacks->in_kernel || add_caller(stacks, ip, 0);
}

static enum pcs_stack_end add_frame_pointers(struct pcs_stacks *stacks, struct chain chain,
                                             const struct perf_event_attr *attr,
                                             uint64_t leaf_caller)
{
    if (chain.user.count && !add_user_ip(stacks, pcs_perf_word(chain.user, 0)))
        return PCS_STACK_MISSING;
    if (leaf_caller && !add_caller(stacks, leaf_caller, PCS_FRAME_RETURN))
        return PCS_STACK_CUT_RULES;
    if (!add_return_addresses(stacks, chain.user, 0))
        return PCS_STACK_CUT_RULES;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : KERNEL_MAX_STACK;
    return chain.kernel.count + chain.user.count == limit ? PCS_STACK_CUT_DEPTH
                                                          : PCS_STACK_UNSTATED;
}

/* The hardware keeps the calls themselves, not the addresses that they return to. */
static enum pcs_stack_end add_lbr_calls(struct pcs_stacks *stacks, struct chain chain,
                                        struct pcs_perf_branches calls)
{
    if (chain.user.count && !add_user_ip(stacks, pcs_perf_word(chain.user, 0)))
        return PCS_STACK_MISSING;
    for (size_t i = 0; i < calls.count; i++)
        if (!add_caller(stacks, pcs_perf_branch(calls, i).from, 0))
            return PCS_STACK_CUT_RULES;
    /* Before Linux 5.8, perf did not store the depth. */
    stacks->has_long_lbr |= calls.count > SHORT_LBR;
    size_t depth = stacks->event->caps.branches ? stacks->event->caps.branches
                   : stacks->has_long_lbr       ? LONG_LBR
                                                : SHORT_LBR;
    if (calls.count < depth)
        return PCS_STACK_UNSTATED;
    stacks->cut = PCS_CUT_LBR_DEPTH;
    return PCS_STACK_CUT_DEPTH;
}

static bool find_code(void *context, uint64_t address, struct pcs_unwind_code *code)
{
    struct pcs_stacks *stacks = context;
    const struct pcs_space *space = pcs_resolver_space(stacks->resolver, stacks->pid);
    const struct pcs_mapping *mapping = pcs_space_find(space, address);
    if (!mapping || !mapping->backing->executable)
        return false;
    struct pcs_binary *object = pcs_objects_get(stacks->objects, stacks->pid, mapping);
    *code = (struct pcs_unwind_code){
        .start = mapping->start,
        .end = mapping->end,
        .pgoff = mapping->pgoff,
        .cfi = object ? pcs_binary_cfi(object, stacks->machine->arch) : NULL,
        .anonymous = pcs_memory_is_jit(mapping->backing),
        .tag = object,
    };
    if (mapping->backing->identity_kind == PCS_IDENTITY_UNVERIFIABLE && !object)
        code->anonymous |= pcs_jit_names_has(stacks->generated.names, stacks->pid, space, address);
    if (code->anonymous) {
        stacks->has_met_generated_code = true;
        code->pgoff = code->start;
        code->cfi = pcs_generated_code_cfi(&stacks->generated, stacks->pid, space->id);
    }
    return true;
}

static uint64_t signature_bits(const struct pcs_stacks *stacks)
{
    if (!stacks->machine->arch->link)
        return 0;
    const struct pcs_mapping *highest =
        pcs_space_before(pcs_resolver_space(stacks->resolver, stacks->pid), UINT64_MAX);
    return highest ? pcs_arch_signature_bits(stacks->machine->arch, highest->end) : 0;
}

static struct pcs_unwind_input input_of(struct pcs_stacks *stacks, struct chain chain,
                                        const struct pcs_perf_sample *sample)
{
    return (struct pcs_unwind_input){
        .arch = stacks->machine->arch,
        .registers = sample->user_regs,
        .stack = sample->stack,
        .stack_size = sample->stack_size,
        .chain = chain.user,
        .has_skid = !stacks->in_kernel && pcs_perf_has_skid(stacks->event),
        .signature_bits = signature_bits(stacks),
        .find = find_code,
        .context = stacks,
    };
}

/* The return address that a chain of frame pointers has passed over, or 0. */
static uint64_t find_leaf_caller(struct pcs_stacks *stacks, struct chain chain,
                                 const struct pcs_perf_sample *sample)
{
    const struct pcs_arch *arch = stacks->machine->arch;
    /* What simpleperf has unwound is complete. */
    if (!arch || !arch->link || !chain.user.count || sample->fields & PERF_SAMPLE_STACK_USER ||
        sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    struct pcs_unwind_input input = input_of(stacks, chain, sample);
    return pcs_unwind_leaf_caller(&input, pcs_perf_word(chain.user, 0));
}

/*
 * Cuts the stack where it used bytes that were not read, and finds the gap that the next reading
 * may leave. Returns how many frames came from the kernel's copy.
 */
static size_t check_joined(const struct pcs_perf_sample *sample, uint64_t copy_end,
                           struct pcs_unwind_result *result, struct pcs_stack_extent *extent)
{
    const struct pcs_unwind_frame *frames = result->frames;
    size_t copied = 1;
    while (copied < result->count && frames[copied].sp <= copy_end)
        copied++;
    for (size_t i = copied; i < result->count && frames[i].sp; i++) {
        if (frames[i].sp > sample->gap_start &&
            frames[i].sp < sample->gap_end + FRAME_EDGE_BYTES / 2) {
            *result = (struct pcs_unwind_result){frames, i, .end = PCS_STACK_CUT_BYTES};
            break;
        }
        uint64_t start = frames[i - 1].sp + FRAME_EDGE_BYTES, end = frames[i].sp - FRAME_EDGE_BYTES;
        if (start < end && end - start > extent->gap_end - extent->gap_start)
            *extent = (struct pcs_stack_extent){.gap_start = start, .gap_end = end};
    }
    return copied;
}

static enum pcs_stack_end add_unwound(struct pcs_stacks *stacks, struct chain chain,
                                      const struct pcs_perf_sample *sample)
{
    if (sample->user_regs.abi == PERF_SAMPLE_REGS_ABI_NONE)
        return stacks->callers.count ? PCS_STACK_WHOLE : PCS_STACK_MISSING; /* a kernel thread */
    if (!stacks->machine->arch || sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_64)
        return PCS_STACK_MISSING;
    if (!stacks->unwinder)
        stacks->unwinder = pcs_unwinder_new();
    struct pcs_unwind_input input = input_of(stacks, chain, sample);
    struct pcs_unwind_result result = pcs_unwind(stacks->unwinder, &input);
    /* During an exec, the registers are still those of the old program. */
    if (result.count == 0 || !add_user_ip(stacks, result.frames[0].address))
        return PCS_STACK_MISSING;
    uint64_t copy_end = result.frames[0].sp + sample->stack_size - sample->stack_joined;
    size_t copied = sample->stack_joined ? check_joined(sample, copy_end, &result, &stacks->extent)
                                         : result.count;
    stacks->cut = result.is_on_other_stack              ? PCS_CUT_OTHER_STACK
                  : result.is_cut_by_skid               ? PCS_CUT_SKID
                  : result.end == PCS_STACK_CUT_BYTES   ? PCS_CUT_TOO_DEEP
                  : result.frames[result.count - 1].tag ? PCS_CUT_NO_RULES
                                                        : PCS_CUT_NO_BINARY;
    stacks->extent.is_deep = copied < result.count || stacks->cut == PCS_CUT_TOO_DEEP;
    stacks->extent.top = result.end == PCS_STACK_WHOLE ? result.frames[result.count - 1].sp : 0;
    for (size_t i = 1; i < result.count; i++)
        if (!add_caller(stacks, result.frames[i].address,
                        (result.frames[i].is_return ? PCS_FRAME_RETURN : 0) |
                            (i < copied ? 0 : PCS_FRAME_JOINED)))
            return PCS_STACK_CUT_RULES;
    return result.end;
}

static bool has_lbr_calls(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
           attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static enum pcs_stack_end add_callers(struct pcs_stacks *stacks, const struct perf_event_attr *attr,
                                      const struct pcs_perf_sample *sample)
{
    struct chain chain = split_chain(sample->callchain, stacks->in_kernel);
    /* A precise sample of user code can be delivered after the thread has entered the kernel. */
    if (stacks->in_kernel)
        add_return_addresses(stacks, chain.kernel, PCS_FRAME_KERNEL);
    if (has_lbr_calls(attr) && sample->branches.count)
        return add_lbr_calls(stacks, chain, sample->branches);
    /* simpleperf unwinds by itself, and leaves a callchain in place of the stack. */
    bool is_live = stacks->machine->source == PCS_INGEST_LIVE;
    if (sample->fields & PERF_SAMPLE_STACK_USER &&
        (sample->stack_size || !chain.user.count || is_live)) {
        enum pcs_stack_end end = add_unwound(stacks, chain, sample);
        if (end != PCS_STACK_MISSING || !chain.user.count || is_live)
            return end;
    }
    return add_frame_pointers(stacks, chain, attr, find_leaf_caller(stacks, chain, sample));
}

static pcs_stack_id intern_callers(struct pcs_stacks *stacks, uint32_t tid, enum pcs_stack_end end)
{
    struct recent *recent = &stacks->recent[tid % RECENT_STACKS];
    if (recent->generation != stacks->dict->generation || recent->end != end)
        recent->levels.count = 0;
    recent->generation = stacks->dict->generation;
    recent->end = end;

    const pcs_frame_id *callers = stacks->callers.items;
    size_t depth = stacks->callers.count, level = 0;
    PCS_VEC_RESERVE(&recent->levels, depth);
    struct level *levels = recent->levels.items;
    while (level < PCS_MIN(depth, recent->levels.count) &&
           levels[level].frame == callers[depth - 1 - level])
        level++;
    pcs_stack_id stack = level ? levels[level - 1].stack : end;
    if (level < depth)
        recent->levels.count = depth;
    for (; level < depth; level++) {
        pcs_frame_id frame = callers[depth - 1 - level];
        stack = pcs_dict_add_stack(stacks->dict, stack, frame);
        levels[level] = (struct level){frame, stack};
    }
    return stack;
}

/* Whether the callers follow from the callchain alone, less the marker and ip that begin it. */
static bool has_plain_chain(const struct pcs_stacks *stacks, const struct perf_event_attr *attr,
                            const struct pcs_perf_sample *sample)
{
    const struct pcs_perf_words words = sample->callchain;
    const struct pcs_arch *arch = stacks->machine->arch;
    /* A link register may add a caller that the chain lacks. */
    if (arch && arch->link && sample->fields & PERF_SAMPLE_REGS_USER)
        return false;
    return !(sample->fields & PERF_SAMPLE_STACK_USER) && !has_lbr_calls(attr) && words.count >= 2 &&
           pcs_perf_word(words, 0) ==
               (stacks->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER) &&
           pcs_perf_word(words, 1) < PERF_CONTEXT_MAX;
}

static bool is_cut(enum pcs_stack_end end)
{
    return end != PCS_STACK_UNSTATED && end != PCS_STACK_WHOLE;
}

static struct pcs_known_chain find_callers(struct pcs_stacks *stacks,
                                           const struct perf_event_attr *attr,
                                           const struct pcs_perf_record *record)
{
    const struct pcs_perf_words words = record->sample.callchain;
    struct pcs_known_chain uncached = {0}, *chain = &uncached;
    bool is_known = false;
    if (has_plain_chain(stacks, attr, &record->sample))
        chain = pcs_resolver_chain(
            stacks->resolver, stacks->pid, words.bytes + 2 * sizeof(uint64_t),
            (words.count - 2) * sizeof(uint64_t),
            (uint32_t)attr->sample_max_stack << 1 | stacks->in_kernel, &is_known);
    if (!is_known) {
        stacks->callers.count = 0;
        chain->end = add_callers(stacks, attr, &record->sample);
        const pcs_frame_id last =
            stacks->callers.count ? stacks->callers.items[stacks->callers.count - 1] : 0;
        chain->outermost = is_cut(chain->end) ? pcs_dict_frame(stacks->dict, last)->module : 0;
        chain->stack = intern_callers(stacks, record->tid, chain->end);
    }
    return *chain;
}

static pcs_frame_id branch_end(struct pcs_stacks *stacks, uint64_t ip)
{
    uint32_t flags = pcs_is_kernel_address(ip) ? PCS_FRAME_KERNEL : 0;
    return pcs_resolver_frame(stacks->resolver, stacks->pid, ip, flags);
}

static pcs_branch_id intern_branches(struct pcs_stacks *stacks, struct pcs_perf_branches branches)
{
    pcs_branch_id newest = 0;
    for (size_t i = branches.count; i-- > 0;) {
        struct pcs_perf_branch taken = pcs_perf_branch(branches, i);
        if (!taken.from && !taken.to) /* a slot that the hardware has not filled yet */
            continue;
        struct pcs_branch branch = {.older = newest, .cycles = taken.cycles, .type = taken.type};
        branch.from = branch_end(stacks, taken.from);
        branch.to = branch_end(stacks, taken.to);
        branch.flags = (taken.mispredicted ? PCS_BRANCH_MISPREDICTED : 0) |
                       (taken.predicted ? PCS_BRANCH_PREDICTED : 0) |
                       (taken.in_transaction ? PCS_BRANCH_IN_TRANSACTION : 0) |
                       (taken.abort ? PCS_BRANCH_ABORT : 0);
        newest = pcs_dict_add_branch(stacks->dict, &branch);
    }
    return newest;
}

enum pcs_stack_end pcs_stacks_fill(struct pcs_stacks *stacks, const struct pcs_perf_event *event,
                                   const struct pcs_perf_record *record, struct pcs_sample *sample)
{
    const struct pcs_perf_sample *raw = &record->sample;
    const struct perf_event_attr *attr = &event->attr;
    bool has_ip = raw->fields & PERF_SAMPLE_IP;
    stacks->event = event;
    stacks->end = PCS_STACK_UNSTATED;
    stacks->cut = PCS_CUT_NO_FRAME_POINTER;
    stacks->extent = (struct pcs_stack_extent){0};
    /* The addresses of a guest or a hypervisor mean nothing in the host's mappings. */
    if (sample->mode > PCS_MODE_USER) {
        if (has_ip)
            sample->frame =
                pcs_dict_add_frame(stacks->dict, &(struct pcs_frame){.offset = raw->ip});
        return PCS_STACK_UNSTATED;
    }
    stacks->pid = record->pid;
    stacks->in_kernel = sample->mode == PCS_MODE_KERNEL ||
                        (sample->mode == PCS_MODE_UNKNOWN && pcs_is_kernel_address(raw->ip));
    if (has_ip)
        sample->frame = pcs_resolver_frame(stacks->resolver, record->pid, raw->ip,
                                           stacks->in_kernel ? PCS_FRAME_KERNEL : 0);
    if (!has_lbr_calls(attr))
        sample->branches = intern_branches(stacks, raw->branches);

    const struct pcs_known_chain callers = find_callers(stacks, attr, record);
    stacks->end = callers.end;
    stacks->outermost = callers.outermost;
    /* The mapping is at hand, where the frame's entry would be a cache miss. */
    if (is_cut(callers.end) && callers.stack < PCS_FIRST_STACK && has_ip)
        stacks->outermost =
            stacks->in_kernel
                ? pcs_dict_frame(stacks->dict, sample->frame)->module
                : pcs_resolver_locate(stacks->resolver, record->pid, raw->ip, 0).module;
    sample->callers = callers.stack;
    return stacks->end;
}

void pcs_stacks_count(const struct pcs_stacks *stacks, struct pcs_stack_stats *stats)
{
    if (!is_cut(stacks->end))
        return;
    const struct pcs_dict *dict = stacks->dict;
    const struct pcs_module *module = pcs_dict_module(dict, stacks->outermost);
    enum pcs_cut cut = stacks->cut;
    if (stacks->end == PCS_STACK_MISSING)
        cut = PCS_CUT_NO_REGISTERS;
    else if (stacks->end == PCS_STACK_CUT_DEPTH && cut != PCS_CUT_LBR_DEPTH)
        cut = PCS_CUT_FRAME_LIMIT;
    else if (stacks->end == PCS_STACK_CUT_RULES && module->kind == PCS_MODULE_JIT)
        cut = PCS_CUT_GENERATED;
    stats->cuts[cut]++;

    /* A majority vote needs no table of candidates. */
    const char *name = pcs_base_name(pcs_dict_string(dict, module->path));
    char *leader = stats->places[cut].name;
    if (stats->places[cut].lead == 0)
        snprintf(leader, sizeof stats->places->name, "%s", name);
    bool agrees = strncmp(leader, name, sizeof stats->places->name - 1) == 0;
    stats->places[cut].lead += agrees ? 1 : UINT64_MAX;
}

bool pcs_stacks_met_generated_code(const struct pcs_stacks *stacks)
{
    return stacks->has_met_generated_code;
}

const struct pcs_stack_extent *pcs_stacks_extent(const struct pcs_stacks *stacks)
{
    return &stacks->extent;
}

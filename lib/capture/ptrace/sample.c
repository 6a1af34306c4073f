/* Takes from a stopped thread what the kernel would have put into its sample. */
#include "arch/registry.h"
#include "capture/ptrace/state.h"

enum {
    MOST_CHAIN = 127, /* the default of kernel.perf_event_max_stack */
    CHAIN_BYTES = (1 + MOST_CHAIN) * sizeof(uint64_t),
    NEAR_END = 256 << 10, /* a stack whose mapping ends so soon is copied whole */
    WINDOW_BYTES = 1024,
    MOST_WINDOWS = 8, /* for a chain that is only a last resort */
};

/* Some of a thread's memory: at first the copy of its stack. */
struct window {
    uint64_t start;
    size_t size;
    const uint8_t *bytes;
    unsigned moves_left;
    uint8_t own[WINDOW_BYTES];
};

static bool read_frame(uint32_t tid, struct window *window, uint64_t address, uint64_t frame[2])
{
    const size_t size = 2 * sizeof *frame;
    if (window->size < size || address - window->start > window->size - size) {
        if (!window->moves_left)
            return false;
        window->moves_left--;
        window->start = address;
        window->bytes = window->own;
        window->size = pcs_proc_read_memory(tid, address, window->own, sizeof window->own);
    }
    if (window->size >= size)
        memcpy(frame, window->bytes + (address - window->start), size);
    return window->size >= size;
}

static uint64_t signature_bits(const struct pcs_stop *stop)
{
    const struct pcs_traced_process *process = stop->thread->process;
    const size_t count = process->mappings.count;
    return count
               ? pcs_arch_signature_bits(stop->tracer->arch, process->mappings.items[count - 1].end)
               : 0;
}

/* Follows the frame pointers. Returns the number of words. */
static size_t walk_chain(const struct pcs_stop *stop, const struct pcs_perf_sample *sample,
                         uint64_t *chain)
{
    const struct pcs_arch *arch = stop->tracer->arch;
    struct window window;
    window.start = pcs_stop_register(stop, arch->sp);
    window.size = sample->stack_size;
    window.bytes = sample->stack;
    window.moves_left = sample->stack_size ? MOST_WINDOWS : MOST_CHAIN;
    const uint64_t signature = signature_bits(stop);
    size_t count = 0;
    chain[count++] = PERF_CONTEXT_USER;
    chain[count++] = pcs_stop_register(stop, arch->ip);
    uint64_t frame[2] = {pcs_stop_register(stop, arch->fp)};
    while (count <= MOST_CHAIN && frame[0] && frame[0] % sizeof *frame == 0 &&
           read_frame(stop->thread->tid, &window, frame[0], frame))
        chain[count++] = frame[1] & ~signature;
    return count;
}

/* In the order of perf's numbers. Returns how many. */
static size_t copy_registers(const struct pcs_stop *stop, uint64_t mask, uint64_t *values)
{
    const struct pcs_arch *arch = stop->tracer->arch;
    for (size_t row = 0; row < arch->register_count; row++) {
        const uint64_t bit = UINT64_C(1) << arch->registers[row].perf;
        if (mask & bit)
            values[__builtin_popcountll(mask & (bit - 1))] =
                stop->registers.words[arch->tracee->word_of_row[row]];
    }
    return (size_t)__builtin_popcountll(mask);
}

/* How far the mapping goes on above the stack pointer, as far as that is known. */
static size_t room_above(const struct pcs_stop *stop, uint64_t sp)
{
    const struct pcs_known_mapping *stack = pcs_mappings_from(stop->thread->process, sp);
    return stack ? stack->end - sp : 0;
}

/* Deep stacks get half of the ring at most, which also bounds the time that they take. */
static struct pcs_message *reserve(const struct pcs_stop *stop, size_t head_size, size_t room,
                                   size_t *limit)
{
    const struct pcs_tracer *tracer = stop->tracer;
    const size_t reach = room <= NEAR_END ? room : PCS_MIN(stop->thread->stack_reach, room);
    struct pcs_message *message = NULL;
    if (tracer->reads_deep && *limit && *limit == tracer->attr.sample_stack_user &&
        reach > *limit && (message = pcs_channel_reserve(tracer->channel, head_size + reach, 2)))
        *limit = reach;
    return message ? message : pcs_channel_reserve(tracer->channel, head_size + *limit, 3);
}

/* The red zone goes right before `stack`. It is unreadable where the stack has yet to grow. */
static void copy_stack(const struct pcs_stop *stop, uint64_t sp, uint8_t *stack, size_t limit,
                       struct pcs_perf_sample *sample)
{
    const uint32_t tid = stop->thread->tid;
    size_t size = 0;
    if (stop->tracer->reads_deep)
        size = pcs_proc_read_memory(tid, sp - PCS_RED_ZONE, stack - PCS_RED_ZONE,
                                    PCS_RED_ZONE + limit);
    sample->stack = stack;
    sample->red_zone = size >= PCS_RED_ZONE ? stack - PCS_RED_ZONE : NULL;
    sample->stack_size =
        sample->red_zone ? size - PCS_RED_ZONE : pcs_proc_read_memory(tid, sp, stack, limit);
}

void pcs_sample_send(struct pcs_stop *stop, uint32_t event, const struct perf_event_attr *attr,
                     struct pcs_perf_record *record)
{
    struct pcs_channel *channel = stop->tracer->channel;
    const size_t head_size = PCS_MAX_REGISTERS * sizeof(uint64_t) + CHAIN_BYTES + PCS_RED_ZONE;
    const uint64_t sp = pcs_stop_register(stop, stop->tracer->arch->sp);
    const size_t room = room_above(stop, sp);
    size_t limit = attr->sample_type & PERF_SAMPLE_STACK_USER ? attr->sample_stack_user : 0;
    struct pcs_message *message = reserve(stop, head_size, room, &limit);
    if (!message) {
        channel->lost_samples += event == 0;
        return;
    }
    struct pcs_perf_sample *sample = &record->sample;
    uint64_t *values = message->contents, *chain = values + PCS_MAX_REGISTERS;
    uint8_t *stack = (uint8_t *)message->contents + head_size;
    record->cpu = stop->thread->timer.cpu;
    sample->fields = attr->sample_type;
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        sample->user_regs = (struct pcs_perf_regs){
            PERF_SAMPLE_REGS_ABI_64,
            attr->sample_regs_user,
            {(uint8_t *)values, copy_registers(stop, attr->sample_regs_user, values)}};
    if (limit) {
        copy_stack(stop, sp, stack, limit, sample);
        sample->stack_filled = sample->stack_size == limit && limit != room;
    }
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->callchain =
            (struct pcs_perf_words){(uint8_t *)chain, walk_chain(stop, sample, chain)};
    message->event = event;
    message->record = *record;
    stop->thread->latest_size = head_size + sample->stack_size;
    pcs_channel_commit(channel, message, stop->thread->latest_size);
}

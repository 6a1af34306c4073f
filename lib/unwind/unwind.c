/* Walks a whole stack. */
#include "unwind/unwind.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "unwind/search.h"

#include <stdlib.h>

struct pcs_unwinder {
    struct pcs_walk walk;
    struct pcs_unwind_frame frames[PCS_UNWIND_MAX_FRAMES];
};

struct pcs_unwinder *pcs_unwinder_new(void)
{
    return PCS_NEW(struct pcs_unwinder);
}

void pcs_unwinder_free(struct pcs_unwinder *unwinder)
{
    free(unwinder);
}

static struct pcs_unwind_machine load_machine(const struct pcs_unwind_input *input)
{
    enum {
        NONE = PCS_DWARF_REGISTERS
    };
    /* By PERF_REG_X86_*. The gap is the flags and the segment registers. */
    static const uint8_t numbers[] = {
        PCS_DWARF_RAX, PCS_DWARF_RBX, PCS_DWARF_RCX, PCS_DWARF_RDX, PCS_DWARF_RSI, PCS_DWARF_RDI,
        PCS_DWARF_RBP, PCS_DWARF_RSP, PCS_DWARF_RIP, NONE,          NONE,          NONE,
        NONE,          NONE,          NONE,          NONE,          PCS_DWARF_R8,  PCS_DWARF_R9,
        PCS_DWARF_R10, PCS_DWARF_R11, PCS_DWARF_R12, PCS_DWARF_R13, PCS_DWARF_R14, PCS_DWARF_R15,
    };
    struct pcs_unwind_machine machine = {.stack = input->stack, .stack_size = input->stack_size};
    size_t count = (size_t)__builtin_popcountll(input->register_mask);
    struct pcs_cursor values = pcs_cursor_of(input->registers, count * sizeof(uint64_t));
    for (unsigned bit = 0; bit < PCS_COUNT(numbers); bit++) {
        if (!(input->register_mask >> bit & 1))
            continue;
        uint64_t value = pcs_cursor_u64(&values);
        if (numbers[bit] != NONE)
            pcs_machine_set(&machine, numbers[bit], value);
    }
    machine.stack_address = machine.registers[PCS_DWARF_RSP];
    return machine;
}

static struct pcs_unwind_frame frame_of(const struct pcs_walker *walker)
{
    /* A handler returns to the start of the trampoline, and there is no call before that. */
    return (struct pcs_unwind_frame){
        .address = walker->machine.registers[PCS_DWARF_RIP],
        .tag = walker->code ? walker->code->tag : NULL,
        .is_return = walker->machine.is_return && walker->rule.kind != PCS_RULE_SIGRETURN,
    };
}

static enum pcs_stack_end walk_stack(struct pcs_walker *walker, struct pcs_unwind_frame *frames,
                                     size_t *count)
{
    enum pcs_step step = pcs_walker_locate(walker) ? PCS_STEP_TAKEN : PCS_STEP_NO_RULE;
    frames[(*count)++] = frame_of(walker);
    while (step == PCS_STEP_TAKEN) {
        step = pcs_walker_step(walker);
        if (step == PCS_STEP_NEEDS_RBP)
            step = pcs_search_step(walker);
        if (step != PCS_STEP_TAKEN)
            break;
        if (*count == PCS_UNWIND_MAX_FRAMES)
            return PCS_STACK_CUT_DEPTH;
        frames[(*count)++] = frame_of(walker);
    }
    if (step == PCS_STEP_OUTERMOST)
        return PCS_STACK_WHOLE;
    return step == PCS_STEP_NO_BYTES ? PCS_STACK_CUT_BYTES : PCS_STACK_CUT_RULES;
}

struct pcs_unwind_result pcs_unwind(struct pcs_unwinder *unwinder,
                                    const struct pcs_unwind_input *input)
{
    struct pcs_walk *walk = &unwinder->walk;
    struct pcs_walker walker = {.walk = walk, .machine = load_machine(input)};
    struct pcs_unwind_result result = {.frames = unwinder->frames, .end = PCS_STACK_MISSING};
    if (!pcs_machine_knows(&walker.machine, PCS_DWARF_RIP) ||
        !pcs_machine_knows(&walker.machine, PCS_DWARF_RSP))
        return result;

    walk->input = input;
    walk->count = 0;
    result.end = walk_stack(&walker, unwinder->frames, &result.count);
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->mappings[i].cfi)
            pcs_cfi_trim(walk->mappings[i].cfi);
    }
    return result;
}

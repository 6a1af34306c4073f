/*
 * The prologue says how far above rsp the frame pointer is, at least. From there upward, stale
 * frames can look like live ones, so a candidate needs the word of the code that called it.
 */
#include "unwind/search.h"

enum {
    CONFIRMING_FRAMES = 8
};

static bool chain_holds(struct pcs_walker walker)
{
    for (unsigned i = 0; i < CONFIRMING_FRAMES; i++) {
        enum pcs_step step = pcs_walker_step(&walker);
        if (step != PCS_STEP_TAKEN)
            return step == PCS_STEP_OUTERMOST || step == PCS_STEP_NO_BYTES;
    }
    return true;
}

enum pcs_step pcs_search_step(struct pcs_walker *walker)
{
    struct pcs_elf *elf = pcs_cfi_elf(walker->code->cfi);
    struct pcs_elf_function function;
    if (!pcs_elf_function_at(elf, walker->offset - walker->machine.is_return, &function))
        return PCS_STEP_NO_RULE;
    struct pcs_frame_size size = pcs_code_frame_size(elf, &function, walker->offset);

    for (uint64_t rbp = walker->machine.registers[PCS_DWARF_RSP] + size.bytes;; rbp += 8) {
        struct pcs_walker caller = *walker;
        pcs_machine_set(&caller.machine, PCS_DWARF_RBP, rbp);
        enum pcs_step step = pcs_walker_step(&caller);
        if (step == PCS_STEP_NO_BYTES)
            return size.exact ? step : PCS_STEP_NO_RULE;

        uint64_t target;
        enum pcs_call call =
            step == PCS_STEP_TAKEN ? pcs_walker_call(&caller, &target) : PCS_CALL_NONE;
        bool names_function =
            call == PCS_CALL_DIRECT && caller.code == walker->code && target == function.offset;
        if (call != PCS_CALL_NONE && chain_holds(caller)) {
            if (size.exact || names_function) {
                *walker = caller;
                return PCS_STEP_TAKEN;
            }
            /* This may be the frame, so taking a later one might leave out callers. */
            if (call == PCS_CALL_INDIRECT)
                return PCS_STEP_NO_RULE;
        }
        if (size.exact || rbp - walker->machine.stack_address > walker->machine.stack_size)
            return PCS_STEP_NO_RULE;
    }
}

/* What machine code tells about frames, where CFI does not. Every call reads the file. */
#ifndef PCS_UNWIND_CODE_H
#define PCS_UNWIND_CODE_H

#include "elf/elf.h"

enum pcs_call {
    PCS_CALL_UNEXAMINED,
    PCS_CALL_NONE,
    PCS_CALL_DIRECT,
    PCS_CALL_INDIRECT, /* through a register, memory or a PLT stub: it may reach anything */
};

/* The call that ends at `offset`. A direct one leads to `offset + *distance`. */
enum pcs_call pcs_code_call_before(const struct pcs_elf *elf, uint64_t offset, int32_t *distance);

bool pcs_code_is_stub(const struct pcs_elf *elf, uint64_t offset);

enum {
    PCS_SYSTEM_CALL_BYTES = 2
};

bool pcs_code_follows_system_call(const struct pcs_elf *elf, uint64_t offset);

/* The code that a signal handler returns to. */
bool pcs_code_is_sigreturn(const struct pcs_elf *elf, uint64_t offset);

/* The instruction sets up a frame pointer, or returns, so rbp is still or again the caller's. */
bool pcs_code_is_frame_edge(const struct pcs_elf *elf, uint64_t offset);

/* No instruction from `start` up to `offset` moves the stack pointer. */
bool pcs_code_is_frameless(const struct pcs_elf *elf, uint64_t start, uint64_t offset);

struct pcs_frame_size {
    uint32_t bytes; /* from rsp up to rbp */
    bool exact;     /* otherwise it is at least that: the function has alloca or the like */
};

/* At `offset`, in a function that keeps a frame pointer. False outside the function's body. */
bool pcs_code_frame_size(const struct pcs_elf *elf, const struct pcs_elf_function *function,
                         uint64_t offset, struct pcs_frame_size *frame);

#endif

/* x86-64 as ptrace(2) shows it. The numbers are spelled out, so that this builds on any host. */
#include "arch/tracee.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/macros.h"

/* struct user_regs_struct. */
enum word {
    R15,
    R14,
    R13,
    R12,
    RBP,
    RBX,
    R11,
    R10,
    R9,
    R8,
    RAX,
    RCX,
    RDX,
    RSI,
    RDI,
    ORIG_RAX,
    RIP,
    CS,
    EFLAGS,
    RSP,
    WORDS = 27,
};

enum {
    SYSCALL_SIZE = 2,
    RESUME_FLAG = 1 << 16,
    DR0 = 848, /* the offset of u_debugreg in struct user */
    DR6 = DR0 + 6 * 8,
    DR7 = DR0 + 7 * 8,
};

static const uint8_t word_of_row[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8,
                                      R9,  R10, R11, R12, R13, R14, R15, RIP, EFLAGS};
static const uint8_t arguments[] = {RDI, RSI, RDX, R10, R8, R9};

/*
 * gVisor replaces `mov $N, %eax; syscall` with a jump through a table at 0x60000. Rewound to where
 * the second was, the thread faults, and gVisor makes the same call again.
 */
static bool is_patched_call(const struct pcs_code_at_ip *code)
{
    return memcmp(code->before + 1, "\xff\x24\x25", 3) == 0 &&
           memcmp(code->before + 6, "\x06\x00", 2) == 0;
}

/*
 * The instruction leaves its return address in rcx. That tells it from `int $0x80`, from a call
 * that the kernel has rewound, and from the start of a signal handler, which all keep orig_rax.
 */
static bool syscall_of(const struct pcs_regset *registers, const struct pcs_code_at_ip *code,
                       struct pcs_syscall *call)
{
    const uint64_t *words = registers->words;
    *call = (struct pcs_syscall){.number = (long)words[ORIG_RAX], .result = (int64_t)words[RAX]};
    for (size_t i = 0; i < PCS_COUNT(arguments); i++)
        call->arguments[i] = words[arguments[i]];
    call->is_number_fixed = code && is_patched_call(code);
    return call->number >= 0 && (!code || words[RCX] == words[RIP] || call->is_number_fixed);
}

static void set_result(struct pcs_regset *registers, int64_t result)
{
    registers->words[RAX] = (uint64_t)result;
}

static void set_syscall(struct pcs_regset *registers, const struct pcs_syscall *call,
                        bool is_behind)
{
    registers->words[RIP] -= is_behind ? SYSCALL_SIZE : 0;
    registers->words[RAX] = (uint64_t)call->number;
    for (size_t i = 0; i < PCS_COUNT(arguments); i++)
        registers->words[arguments[i]] = call->arguments[i];
}

/* A fault sets the resume flag. So does an interrupt amid a `rep` instruction, which is none. */
static bool is_in_fault(const struct pcs_regset *registers, const uint8_t code[4])
{
    if (!(registers->words[EFLAGS] & RESUME_FLAG))
        return false;
    if (!code)
        return true;
    const uint8_t *at = code + (code[0] == 0x66);
    if (*at != 0xf2 && *at != 0xf3)
        return true;
    at += 1 + ((at[1] & 0xf0) == 0x40 || at[1] == 0x66);
    return *at < 0xa4 || *at > 0xaf;
}

static size_t set_breakpoints(const struct pcs_debug_register *breakpoints, size_t count,
                              struct pcs_user_write writes[PCS_MAX_DEBUG_WRITES])
{
    static const uint8_t lengths[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
    uint64_t control = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pcs_debug_register *breakpoint = &breakpoints[i];
        uint64_t condition = 0;
        if (breakpoint->type != HW_BREAKPOINT_X)
            condition = (breakpoint->type == HW_BREAKPOINT_W ? 1U : 3U) |
                        (unsigned)lengths[breakpoint->size] << 2;
        if (breakpoint->type)
            control |= UINT64_C(1) << 2 * i | condition << (16 + 4 * i);
        writes[i] = (struct pcs_user_write){DR0 + 8 * i, breakpoint->address};
    }
    writes[count] = (struct pcs_user_write){DR7, control};
    return count + 1;
}

const struct pcs_tracee_rules pcs_x86_tracee = {
    .regset_size = WORDS * sizeof(uint64_t),
    .word_of_row = word_of_row,
    .syscall_code = 0x0b0f050f, /* syscall; ud2 */
    .syscall_of = syscall_of,
    .set_result = set_result,
    .set_syscall = set_syscall,
    .is_in_fault = is_in_fault,
    .set_breakpoints = set_breakpoints,
    .debug_status = DR6,
};

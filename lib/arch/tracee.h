/* What a tracer must know of a processor: where ptrace(2) keeps registers, and what they mean. */
#ifndef PCS_ARCH_TRACEE_H
#define PCS_ARCH_TRACEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PCS_MAX_REGSET_WORDS = 34,
    PCS_MAX_DEBUG_WRITES = 8,
};

/* Results by which the kernel restarts a call. Only a tracer ever sees them. */
enum {
    PCS_ERESTARTSYS = 512,
    PCS_ERESTARTNOINTR = 513,
    PCS_ERESTARTNOHAND = 514,
};

/* The register set NT_PRSTATUS. */
struct pcs_regset {
    uint64_t words[PCS_MAX_REGSET_WORDS];
};

struct pcs_syscall {
    long number;
    uint64_t arguments[6];
    int64_t result;       /* an errno is negative */
    bool is_number_fixed; /* the code that makes it can make no other */
};

/* The bytes on both sides of the ip, or zeros where they cannot be read. */
struct pcs_code_at_ip {
    uint8_t before[8], after[4];
};

/* `type` is one of HW_BREAKPOINT_RW, W and X, or 0 for a register that is off. */
struct pcs_debug_register {
    uint64_t address;
    uint32_t size, type;
};

/* For PTRACE_POKEUSER. */
struct pcs_user_write {
    uint64_t offset, value;
};

struct pcs_tracee_rules {
    size_t regset_size;         /* a program for another processor has another */
    const uint8_t *word_of_row; /* for each row of the register map */
    uint64_t syscall_code;      /* a system call, then an instruction that traps */
    uint64_t borrowed_words;    /* a bit for each that has another value at a syscall-stop */

    /*
     * At a stop for a signal or an interrupt, no register says whether the thread is in a call, and
     * the result has replaced the first argument.
     */
    bool forgets_syscalls;

    /*
     * Whether the thread stands right behind a system call that it has made or is making, or at
     * one, with the result -ERESTARTSYS. With NULL, the answer is whether the code is worth
     * reading.
     */
    bool (*syscall_of)(const struct pcs_regset *registers, const struct pcs_code_at_ip *code,
                       struct pcs_syscall *call);
    void (*set_result)(struct pcs_regset *registers, int64_t result);
    /* Makes the thread run the system call instruction that it stands behind, or else at. */
    void (*set_syscall)(struct pcs_regset *registers, const struct pcs_syscall *call,
                        bool is_behind);

    /*
     * Whether the kernel was handling a fault of the instruction at the ip. `code` is that
     * instruction's first bytes; with NULL, the answer is whether they are worth reading.
     */
    bool (*is_in_fault)(const struct pcs_regset *registers, const uint8_t code[4]);

    /*
     * The rest is NULL or 0 without debug registers. This gives the writes that set these
     * breakpoints in a thread that has none. The last one alone turns them on and off.
     */
    size_t (*set_breakpoints)(const struct pcs_debug_register *breakpoints, size_t count,
                              struct pcs_user_write writes[PCS_MAX_DEBUG_WRITES]);
    uint64_t debug_status; /* the offset of a word with a bit for each breakpoint that was hit */
};

#endif

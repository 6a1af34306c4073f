/*
 * From a sample's registers to the memory access that had just been made. An interrupt arrives
 * after the instruction that kept it waiting, so that is normally the one before the ip.
 *
 * Planning is the costly half and is done once per ip. Evaluating is a few additions per sample.
 */
#ifndef PCS_X86_ACCESS_H
#define PCS_X86_ACCESS_H

#include "x86/code.h"
#include "x86/formula.h"

/* A 64-bit task's user registers. All of them are needed, the flags too. */
struct pcs_x86_registers {
    uint64_t general[PCS_X86_REGISTERS]; /* by enum pcs_x86_register */
    uint64_t ip, flags;
};

enum pcs_x86_result {
    PCS_X86_FOUND,
    PCS_X86_NO_ACCESS,     /* the instruction before the ip touches no memory */
    PCS_X86_BRANCH_TARGET, /* that instruction may not be the one that ran */
    PCS_X86_OVERWRITTEN,   /* it destroyed its address register, beyond what replay recovers */
    PCS_X86_THREAD_LOCAL,  /* relative to FS or GS */
    PCS_X86_VECTOR,        /* a gather, a scatter or a masked access */
    PCS_X86_NO_CODE,       /* no function holds the ip, or its boundaries are in doubt */
    PCS_X86_UNSUPPORTED,
    PCS_X86_RESULTS,
};

enum pcs_x86_direction {
    PCS_X86_LOAD = 1,
    PCS_X86_STORE = 2,
    PCS_X86_UPDATE = PCS_X86_LOAD | PCS_X86_STORE,
};

struct pcs_x86_access {
    uint64_t address;
    uint32_t size; /* 0 for a prefetch, which counts as a load of no bytes */
    enum pcs_x86_direction direction;
    int32_t instruction; /* where it starts, counted from the sampled ip; usually negative */
    /*
     * A load that begins an update: the next few instructions, with no branch among them, store to
     * the same bytes. The load does the waiting for both, so the store is hardly ever sampled.
     */
    bool is_written_back;
};

/* A loop around the ip, with its bounds counted from the ip. */
struct pcs_x86_loop {
    int32_t first, last;
    uint16_t untouched; /* a bit for each register that nothing in it writes */
    bool has_calls;
};

/* A cmp or test of a register with another or with a constant. */
struct pcs_x86_guard {
    uint32_t holds_when;
    int32_t constant;
    uint8_t left, right, bits;
    bool is_test;
};

/* Other ways to the ip than through the access. Each `when` is a set of x86/flags.h. */
struct pcs_x86_rival {
    uint32_t possible_when;
    struct pcs_x86_guard guard; /* if it has `bits`, this must hold too */
    bool is_loop_entry;
};

enum {
    PCS_X86_MAX_RIVALS = 5
};

/*
 * Plain data with no pointers, good for one ip of one binary wherever that is loaded. Keep it as
 * long as you like, and leave its members to this library.
 */
struct pcs_x86_plan {
    struct pcs_x86_formula address;
    struct pcs_x86_rival rivals[PCS_X86_MAX_RIVALS];
    struct pcs_x86_loop loop;
    int32_t instruction;
    uint16_t size;
    uint8_t direction;
    bool is_written_back;
    uint8_t rival_count;
    uint8_t result;      /* what is known before the registers are */
    uint8_t repeat_bits; /* for a rep instruction at the ip, the width of its counter */
};

/* Plans for timer samples at `ip`, an address in `code`. */
void pcs_x86_plan(struct pcs_x86 *x86, const struct pcs_x86_code *code, uint64_t ip,
                  struct pcs_x86_plan *plan);

/*
 * Fills `access` if the result is PCS_X86_FOUND. Call it for every user sample that has a plan, in
 * time order: a thread's last few samples tell whether it is going round a loop or entering it.
 */
enum pcs_x86_result pcs_x86_evaluate(struct pcs_x86 *x86, const struct pcs_x86_plan *plan,
                                     uint32_t tid, const struct pcs_x86_registers *registers,
                                     struct pcs_x86_access *access);

/*
 * The access that tripped a watchpoint on the `size` bytes at `watched`, given the registers at the
 * trap; `ip` is registers->ip as an address in `code`. It may begin before the watched bytes or
 * cover only some. With PCS_X86_OVERWRITTEN or PCS_X86_THREAD_LOCAL, all of `access` is filled but
 * the address, which is `watched`. It takes a few microseconds, less than the trap did.
 */
enum pcs_x86_result pcs_x86_explain_trap(struct pcs_x86 *x86, const struct pcs_x86_code *code,
                                         uint64_t ip, const struct pcs_x86_registers *registers,
                                         uint64_t watched, uint32_t size,
                                         struct pcs_x86_access *access);

#endif

/* All that the rest may ask of a processor. arch/registry.h finds the one for a binary. */
#ifndef PCS_ARCH_ARCH_H
#define PCS_ARCH_ARCH_H

#include "arch/frames.h"
#include "arch/nearby.h"
#include "arch/origin.h"
#include "arch/tracee.h"
#include "base/cursor.h"

/* The most that any processor needs. */
enum {
    PCS_MAX_REGISTERS = 33
};

/* A row of the register map. */
struct pcs_register {
    uint8_t perf, dwarf;
    uint8_t signal_word; /* its place in a signal frame, in words above the stack pointer */
};

/* An instruction as people read it. */
struct pcs_arch_assembly {
    char text[160];
    uint64_t target; /* the address that it leads to or names, or 0 */
    uint32_t size;
    bool falls_through; /* with no other code in between, as there is behind a call */
    bool accesses_memory;
};

/* False if the `size` bytes at `address` begin with no instruction. */
typedef bool pcs_arch_disassemble(const uint8_t *bytes, size_t size, uint64_t address,
                                  struct pcs_arch_assembly *assembly);

struct pcs_arch {
    const char *name; /* as uname -m */
    unsigned elf_machine;
    unsigned breakpoints;
    uint64_t perf_tool_mask; /* the registers that perf record asks for, if no other has these */

    /* The general registers come first, then the ip, then any that only the decoder reads. */
    const struct pcs_register *registers;
    unsigned general_count, register_count;
    uint8_t syscall_arguments[3]; /* the first few, by perf's numbers */

    /* By DWARF's numbers, of which the ip has the highest that is unwound. */
    uint8_t sp, fp, ip;
    uint8_t link; /* where a call leaves its return address; 0 if it pushes it */
    uint8_t preserved[PCS_MAX_PRESERVED]; /* what a function must give back; fp comes first */
    uint64_t wrong_defaults;              /* a bit for each whose default rule libdw has wrong */
    const struct pcs_frame_rules *frames;
    const struct pcs_tracee_rules *tracee;

    uint64_t tag_bits; /* of a pointer to data, which the processor ignores */

    /* A hash of the code that does not depend on where it was linked; 0 if it cannot be decoded. */
    uint32_t (*fingerprint)(const struct pcs_arch_function *function);

    pcs_arch_disassemble *disassemble; /* or NULL */

    /*
     * The rest is NULL where accesses are not decoded. A decoder caches what it has learned of the
     * code, and is for one thread.
     */
    void *(*decoder_new)(void);
    void (*decoder_free)(void *decoder);
    pcs_arch_operand_at *operand_at;
    pcs_arch_origins_of *origins_of;
    pcs_arch_call_before *call_before;
    pcs_arch_tail_call_of *tail_call_of;
    pcs_arch_neighbours_of *neighbours_of;
    unsigned first_argument, second_argument; /* rows of the map */

    /*
     * The access that a timer sample waited for. `ip` is an address in `code`, and `values` has one
     * for each row of the map. Call it for all of a thread's samples, in time order. It fills
     * `access` if the result names an instruction, and its address too with PCS_ARCH_FOUND.
     */
    enum pcs_arch_result (*explain_sample)(void *decoder, const struct pcs_arch_code *code,
                                           uint64_t ip, const uint64_t *values,
                                           const struct pcs_arch_thread *thread,
                                           struct pcs_arch_access *access);
    /*
     * The access that tripped a watchpoint on the `size` bytes at `watched`. It may begin before
     * them or cover only some. With PCS_ARCH_OVERWRITTEN or PCS_ARCH_THREAD_LOCAL, all of `access`
     * is filled but the address, which is `watched`.
     */
    enum pcs_arch_result (*explain_trap)(void *decoder, const struct pcs_arch_code *code,
                                         uint64_t ip, const uint64_t *values, uint64_t watched,
                                         uint32_t size, struct pcs_arch_access *access);
    /* The access that the instruction at an execute breakpoint is about to make. */
    enum pcs_arch_result (*explain_breakpoint)(void *decoder, const struct pcs_arch_code *code,
                                               uint64_t ip, const uint64_t *values,
                                               struct pcs_arch_access *access);
    enum pcs_arch_atomic (*atomic_at)(void *decoder, const struct pcs_arch_code *code, uint64_t ip);
    /* With `is_return`, the ip follows a call that is still in progress. */
    void (*look_around)(void *decoder, const struct pcs_arch_code *code, uint64_t ip,
                        bool is_return, struct pcs_arch_nearby *nearby);
};

/* Data addresses from registers, their types, and breakpoints all need this. `arch` may be NULL. */
static inline bool pcs_arch_decodes(const struct pcs_arch *arch)
{
    return arch && arch->decoder_new;
}

/* The address that a pointer stands for. The bit below the tag tells the kernel's from the user's.
 */
static inline uint64_t pcs_arch_untag(const struct pcs_arch *arch, uint64_t pointer)
{
    uint64_t tag = arch ? arch->tag_bits : 0;
    return pointer & (tag >> 1 & ~tag) ? pointer | tag : pointer & ~tag;
}

/*
 * The bits of a return address that may hold a signature, in a process whose mappings end there.
 * It fills those that no address has, and kernels differ in how many those are.
 */
static inline uint64_t pcs_arch_signature_bits(const struct pcs_arch *arch, uint64_t highest_end)
{
    return arch->link ? ~(UINT64_MAX >> __builtin_clzll((highest_end - 1) | 1)) : 0;
}

/* PLT stubs can be read for more processors than can be unwound. */
struct pcs_plt_format {
    unsigned elf_machine, alignment, longest;
    /*
     * Finds the GOT slot that the stub at `address` jumps through, and leaves `code` behind it. The
     * lazy half of a stub gives the index of the slot's relocation instead.
     */
    bool (*decode)(const struct pcs_elf *binary, struct pcs_cursor *code, uint64_t address,
                   uint64_t *slot, bool *is_lazy);
};

#endif

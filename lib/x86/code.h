/* A binary's x86-64 code, as its owner lends it, and a cache of what decoding it has taught. */
#ifndef PCS_X86_CODE_H
#define PCS_X86_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Addresses are the binary's own, as linked. It is not used after the call that it is given to. */
struct pcs_x86_code {
    uint64_t id; /* keys the cache: never the same for two different binaries */
    void *context;

    /* The function that holds `address`. `*start` must be the start of an instruction. */
    bool (*function_at)(void *context, uint64_t address, uint64_t *start, uint64_t *size);

    /* Copies code or data (jump tables). False unless the file has all of it. */
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
};

/* Decodes each function once, and forgets them all when they pass a few megabytes. One thread. */
struct pcs_x86;

struct pcs_x86 *pcs_x86_new(void);
void pcs_x86_free(struct pcs_x86 *x86);

/* In the order of their encoding, which is neither perf's nor DWARF's. */
enum pcs_x86_register {
    PCS_X86_RAX,
    PCS_X86_RCX,
    PCS_X86_RDX,
    PCS_X86_RBX,
    PCS_X86_RSP,
    PCS_X86_RBP,
    PCS_X86_RSI,
    PCS_X86_RDI,
    PCS_X86_R8, /* and so on to r15 */
    PCS_X86_REGISTERS = 16,
    PCS_X86_NO_REGISTER = PCS_X86_REGISTERS,
};

#endif

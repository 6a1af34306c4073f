/* Where the registers in an instruction's address got their values. It needs no sample. */
#ifndef PCS_X86_ORIGIN_H
#define PCS_X86_ORIGIN_H

#include "x86/code.h"

/* base + index * scale + constant. Either register may be PCS_X86_NO_REGISTER. */
struct pcs_x86_sum {
    enum pcs_x86_register base, index;
    int64_t scale, constant;
    bool is_ip_relative; /* so `constant` is an address in the binary, wherever that is loaded */
};

/* The address and size of the one memory operand of the instruction at `address`. */
bool pcs_x86_operand_at(struct pcs_x86 *x86, const struct pcs_x86_code *code, uint64_t address,
                        struct pcs_x86_sum *sum, uint32_t *size);

enum pcs_x86_origin_kind {
    PCS_X86_ORIGIN_OPAQUE, /* an argument, or the result of a call or of other arithmetic */
    PCS_X86_ORIGIN_SUM,
    PCS_X86_ORIGIN_LOAD, /* eight bytes from the address `sum` */
};

struct pcs_x86_origin {
    enum pcs_x86_origin_kind kind;
    struct pcs_x86_sum sum; /* of the registers as they were before the instruction */
    uint64_t address, end; /* of that instruction; for an argument, both are the function's start */
    uint64_t stride;       /* a loop may since have added any multiple of this; or 0 */
};

/*
 * The one instruction that last set `target`, on every path to the instruction at `address`. False
 * if paths differ in that, or if some cannot be followed.
 */
bool pcs_x86_origin_of(struct pcs_x86 *x86, const struct pcs_x86_code *code, uint64_t address,
                       enum pcs_x86_register target, struct pcs_x86_origin *origin);

/* The stride of a sum of multiples of two strides: their greatest common divisor. */
static inline uint64_t pcs_x86_join_strides(uint64_t stride, int64_t other)
{
    uint64_t rest = other < 0 ? 0 - (uint64_t)other : (uint64_t)other;
    while (rest) {
        uint64_t remainder = stride % rest;
        stride = rest;
        rest = remainder;
    }
    return stride;
}

#endif

/* Evaluates the DWARF expressions in CFI, which libdw parses but does not run for us. */
#ifndef PCS_UNWIND_EXPRESSION_H
#define PCS_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "unwind/machine.h"

enum pcs_evaluation {
    PCS_EVALUATION_DONE,
    PCS_EVALUATION_NO_BYTES, /* it reads memory outside the copy of the stack */
    PCS_EVALUATION_FAILED,   /* it is malformed, does not end, or needs an unknown register */
};

/*
 * Gives the value that is on top of the stack at the end. `cfa` is NULL in the expression that
 * defines it. DW_OP_stack_value and DW_OP_regx describe locations, and are left to the caller.
 */
enum pcs_evaluation pcs_expression_evaluate(const Dwarf_Op *ops, size_t count,
                                            const struct pcs_unwind_machine *machine,
                                            const uint64_t *cfa, uint64_t *value);

#endif

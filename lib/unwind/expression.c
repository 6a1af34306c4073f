/* A stack machine for the DWARF operations that CFI may use. */
#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 1000, /* branches can loop */
    BRANCH_BYTES = 3, /* the operation and its 16-bit distance */
};

/* The first failure sticks, and later operations work on zeros until the loop notices. */
struct evaluator {
    const struct pcs_unwind_machine *machine;
    const uint64_t *cfa;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    enum pcs_evaluation status;
};

static uint64_t fail(struct evaluator *evaluator, enum pcs_evaluation status)
{
    if (evaluator->status == PCS_EVALUATION_DONE)
        evaluator->status = status;
    return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth < MAX_DEPTH)
        evaluator->stack[evaluator->depth++] = value;
    else
        fail(evaluator, PCS_EVALUATION_FAILED);
}

static uint64_t pick(struct evaluator *evaluator, uint64_t from_top)
{
    if (from_top >= evaluator->depth)
        return fail(evaluator, PCS_EVALUATION_FAILED);
    return evaluator->stack[evaluator->depth - 1 - from_top];
}

static uint64_t pop(struct evaluator *evaluator)
{
    uint64_t value = pick(evaluator, 0);
    if (evaluator->depth)
        evaluator->depth--;
    return value;
}

/* Moves the top entry below the `count - 1` under it. */
static void rotate(struct evaluator *evaluator, size_t count)
{
    if (evaluator->depth < count) {
        fail(evaluator, PCS_EVALUATION_FAILED);
        return;
    }
    uint64_t *lowest = evaluator->stack + evaluator->depth - count;
    uint64_t top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t read_register(struct evaluator *evaluator, uint64_t number)
{
    if (!pcs_machine_knows(evaluator->machine, number))
        return fail(evaluator, PCS_EVALUATION_FAILED);
    return evaluator->machine->registers[number];
}

static uint64_t read_memory(struct evaluator *evaluator, uint64_t address, uint64_t size)
{
    uint64_t value;
    if (size == 0 || size > sizeof value)
        return fail(evaluator, PCS_EVALUATION_FAILED);
    if (!pcs_machine_read(evaluator->machine, address, size, &value))
        return fail(evaluator, PCS_EVALUATION_NO_BYTES);
    return value;
}

static uint64_t shift_right_signed(uint64_t value, uint64_t bits)
{
    return (uint64_t)((int64_t)value >> (bits < 63 ? bits : 63));
}

/* Any operation that is not known ends here, and fails. */
static uint64_t combine(struct evaluator *evaluator, uint8_t atom)
{
    uint64_t right = pop(evaluator);
    uint64_t left = pop(evaluator);
    int64_t signed_left = (int64_t)left, signed_right = (int64_t)right;
    switch (atom) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == 0)
            break;
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        if (right == 0)
            break;
        return left % right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return shift_right_signed(left, right);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        break;
    }
    return fail(evaluator, PCS_EVALUATION_FAILED);
}

/* For operations that pop their operands, if they have any, and push one value. */
static uint64_t compute(struct evaluator *evaluator, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts: /* libdw has extended the sign */
        return op->number;
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(evaluator, op->atom - DW_OP_breg0) + op->number;
    case DW_OP_bregx:
        return read_register(evaluator, op->number) + op->number2;
    case DW_OP_call_frame_cfa:
        return evaluator->cfa ? *evaluator->cfa : fail(evaluator, PCS_EVALUATION_FAILED);
    case DW_OP_dup:
        return pick(evaluator, 0);
    case DW_OP_over:
        return pick(evaluator, 1);
    case DW_OP_pick:
        return pick(evaluator, op->number);
    case DW_OP_deref:
        return read_memory(evaluator, pop(evaluator), sizeof(uint64_t));
    case DW_OP_deref_size:
        return read_memory(evaluator, pop(evaluator), op->number);
    case DW_OP_plus_uconst:
        return pop(evaluator) + op->number;
    case DW_OP_not:
        return ~pop(evaluator);
    case DW_OP_neg:
        return -pop(evaluator);
    case DW_OP_abs: {
        uint64_t value = pop(evaluator);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(evaluator, op->atom);
    }
}

/* The index of the operation that the branch at `from` leads to; `count` for the end. */
static size_t branch(struct evaluator *evaluator, const Dwarf_Op *ops, size_t count, size_t from)
{
    uint64_t target = ops[from].offset + BRANCH_BYTES + ops[from].number;
    for (size_t index = 0; index < count; index++) {
        if (ops[index].offset == target)
            return index;
    }
    if (target < ops[count - 1].offset)
        fail(evaluator, PCS_EVALUATION_FAILED);
    return count;
}

/* Runs one operation and returns the index of the next. */
static size_t run(struct evaluator *evaluator, const Dwarf_Op *ops, size_t count, size_t index)
{
    switch (ops[index].atom) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
        rotate(evaluator, 2);
        break;
    case DW_OP_rot:
        rotate(evaluator, 3);
        break;
    case DW_OP_skip:
        return branch(evaluator, ops, count, index);
    case DW_OP_bra:
        if (pop(evaluator))
            return branch(evaluator, ops, count, index);
        break;
    default:
        push(evaluator, compute(evaluator, &ops[index]));
    }
    return index + 1;
}

enum pcs_evaluation pcs_expression_evaluate(const Dwarf_Op *ops, size_t count,
                                            const struct pcs_unwind_machine *machine,
                                            const uint64_t *cfa, uint64_t *value)
{
    struct evaluator evaluator = {.machine = machine, .cfa = cfa};
    size_t index = 0;
    for (unsigned steps = 0; index < count && evaluator.status == PCS_EVALUATION_DONE; steps++) {
        if (steps == MAX_STEPS)
            return PCS_EVALUATION_FAILED;
        index = run(&evaluator, ops, count, index);
    }
    *value = pop(&evaluator);
    return evaluator.status;
}

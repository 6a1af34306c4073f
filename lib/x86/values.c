/* The arithmetic that compilers use for addresses. Whatever else is written becomes opaque. */
#include "x86/values.h"

#include "base/macros.h"

enum {
    ZERO = PCS_X86_SLOT_ZERO
};

/* A step's right operand: a value plus a constant. */
struct term {
    pcs_x86_value_id value;
    int32_t constant;
};

static struct term number(int32_t constant)
{
    return (struct term){ZERO, constant};
}

static struct term just(pcs_x86_value_id value)
{
    return (struct term){value, 0};
}

static pcs_x86_value_id add_value(struct pcs_x86_values *values, struct pcs_x86_value value)
{
    if (values->count == PCS_X86_MAX_VALUES) {
        values->is_full = true;
        return ZERO;
    }
    values->items[values->count] = value;
    return (pcs_x86_value_id)values->count++;
}

static pcs_x86_value_id opaque(struct pcs_x86_values *values, unsigned width)
{
    return add_value(values, (struct pcs_x86_value){.is_opaque = true, .width = (uint8_t)width});
}

static pcs_x86_value_id compute(struct pcs_x86_values *values, pcs_x86_value_id left,
                                enum pcs_x86_operation operation, struct term right, unsigned bits)
{
    if (operation == PCS_X86_ADD && right.value == ZERO && right.constant == 0 &&
        values->items[left].width <= bits)
        return left;
    struct pcs_x86_step step = {right.constant, operation, left, right.value, bits, false};
    return add_value(values, (struct pcs_x86_value){.step = step, .width = (uint8_t)bits});
}

static pcs_x86_value_id zero_extend(struct pcs_x86_values *values, pcs_x86_value_id value,
                                    unsigned bits)
{
    return compute(values, value, PCS_X86_ADD, number(0), bits);
}

static pcs_x86_value_id sign_extend(struct pcs_x86_values *values, pcs_x86_value_id value,
                                    unsigned bits)
{
    struct pcs_x86_step step = {0, PCS_X86_ADD, value, ZERO, bits, true};
    return add_value(values, (struct pcs_x86_value){.step = step, .width = 64});
}

static struct term wide_number(struct pcs_x86_values *values, uint64_t constant)
{
    int32_t low = (int32_t)constant, high = (int32_t)((constant - (uint64_t)low) >> 32);
    if (high == 0)
        return number(low);
    pcs_x86_value_id upper = compute(values, ZERO, PCS_X86_ADD, number(high), 64);
    return (struct term){compute(values, upper, PCS_X86_SHL, number(32), 64), low};
}

static pcs_x86_value_id read_register(struct pcs_x86_values *values, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_NONE)
        return ZERO;
    enum pcs_x86_register whole = pcs_x86_register_of(name);
    if (whole == PCS_X86_NO_REGISTER)
        return opaque(values, 64);
    if (pcs_x86_is_high_byte(name))
        return compute(values, values->registers[whole], PCS_X86_SHR, number(8), 16);
    return values->registers[whole];
}

/* Only the low `operand->size` bits of the answer count. */
static struct term read_term(struct pcs_x86_values *values, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return wide_number(values, operand->imm.value.u);
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return just(read_register(values, operand->reg.value));
    return just(opaque(values, PCS_MIN(operand->size, 64)));
}

static pcs_x86_value_id read_value(struct pcs_x86_values *values,
                                   const ZydisDecodedOperand *operand)
{
    struct term term = read_term(values, operand);
    return compute(values, term.value, PCS_X86_ADD, number(term.constant), 64);
}

/* base + index * scale + displacement, of which `bits` are kept. */
static pcs_x86_value_id sum_operand(struct pcs_x86_values *values,
                                    const struct pcs_x86_instruction *instruction,
                                    const ZydisDecodedOperand *operand, unsigned bits)
{
    uint64_t displacement = (uint64_t)operand->mem.disp.value;
    if (pcs_x86_is_ip_relative(operand)) {
        displacement += pcs_x86_end_of(instruction) - values->ip;
        return compute(values, PCS_X86_SLOT_IP, PCS_X86_ADD, wide_number(values, displacement),
                       bits);
    }
    struct term rest = wide_number(values, displacement);
    if (operand->mem.index != ZYDIS_REGISTER_NONE) {
        rest.value = read_register(values, operand->mem.index); /* the displacement is narrow */
        if (operand->mem.scale > 1)
            rest.value = compute(values, rest.value, PCS_X86_MUL, number(operand->mem.scale), bits);
    }
    return compute(values, read_register(values, operand->mem.base), PCS_X86_ADD, rest, bits);
}

/* The bit number is signed, and selects a word of the operand's size. */
static pcs_x86_value_id offset_of_bit(struct pcs_x86_values *values, const ZydisDecodedOperand *bit)
{
    pcs_x86_value_id offset = sign_extend(values, read_value(values, bit), bit->size);
    offset = compute(values, offset, PCS_X86_SAR, number(3), 64);
    return compute(values, offset, PCS_X86_AND, number(-(bit->size / 8)), 64);
}

pcs_x86_value_id pcs_x86_values_address(struct pcs_x86_values *values,
                                        const struct pcs_x86_instruction *instruction,
                                        const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    bool is_stack = is_hidden && decoded->meta.category != ZYDIS_CATEGORY_STRINGOP;
    unsigned bits = is_stack ? 64 : decoded->address_width;
    int32_t size = operand->size / 8;

    struct term extra = number(0);
    if (decoded->meta.category == ZYDIS_CATEGORY_PUSH && is_hidden)
        extra = number(-size);
    else if (decoded->meta.category == ZYDIS_CATEGORY_POP && !is_hidden &&
             pcs_x86_register_of(operand->mem.base) == PCS_X86_RSP)
        extra = number(size); /* the destination is worked out after rsp has moved */
    else if (pcs_x86_addresses_bits(instruction))
        extra = just(offset_of_bit(values, &instruction->operands[1]));
    return compute(values, sum_operand(values, instruction, operand, bits), PCS_X86_ADD, extra,
                   bits);
}

static bool operation_of(ZydisMnemonic mnemonic, enum pcs_x86_operation *operation)
{
    static const struct {
        ZydisMnemonic mnemonic;
        enum pcs_x86_operation operation;
    } table[] = {
        {ZYDIS_MNEMONIC_ADD, PCS_X86_ADD},  {ZYDIS_MNEMONIC_SUB, PCS_X86_SUB},
        {ZYDIS_MNEMONIC_IMUL, PCS_X86_MUL}, {ZYDIS_MNEMONIC_AND, PCS_X86_AND},
        {ZYDIS_MNEMONIC_OR, PCS_X86_OR},    {ZYDIS_MNEMONIC_XOR, PCS_X86_XOR},
        {ZYDIS_MNEMONIC_SHL, PCS_X86_SHL},  {ZYDIS_MNEMONIC_SHLX, PCS_X86_SHL},
        {ZYDIS_MNEMONIC_SHR, PCS_X86_SHR},  {ZYDIS_MNEMONIC_SHRX, PCS_X86_SHR},
        {ZYDIS_MNEMONIC_SAR, PCS_X86_SAR},  {ZYDIS_MNEMONIC_SARX, PCS_X86_SAR},
    };
    for (size_t i = 0; i < PCS_COUNT(table); i++) {
        if (table[i].mnemonic == mnemonic) {
            *operation = table[i].operation;
            return true;
        }
    }
    return false;
}

static pcs_x86_value_id binary_result(struct pcs_x86_values *values,
                                      const struct pcs_x86_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    enum pcs_x86_operation operation;
    if (!operation_of(instruction->decoded.mnemonic, &operation) ||
        instruction->decoded.operand_count_visible < 2)
        return opaque(values, 64);

    const ZydisDecodedOperand *sources = operands + instruction->decoded.operand_count_visible - 2;
    pcs_x86_value_id left = read_value(values, &sources[0]);
    struct term right = read_term(values, &sources[1]);
    if ((operation == PCS_X86_XOR || operation == PCS_X86_SUB) && left == right.value &&
        right.constant == 0)
        return ZERO;
    return compute(values, left, operation, right, operands[0].size);
}

/* What the instruction leaves in its first operand, a register of 32 or 64 bits. */
static pcs_x86_value_id result_of(struct pcs_x86_values *values,
                                  const struct pcs_x86_instruction *instruction)
{
    const ZydisDecodedOperand *target = &instruction->operands[0], *source = target + 1;
    unsigned bits = target->size;
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return zero_extend(values, read_value(values, source), bits);
    case ZYDIS_MNEMONIC_MOVZX:
        return zero_extend(values, read_value(values, source), source->size);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return zero_extend(values, sign_extend(values, read_value(values, source), source->size),
                           bits);
    case ZYDIS_MNEMONIC_LEA:
        return sum_operand(values, instruction, source,
                           PCS_MIN(bits, instruction->decoded.address_width));
    case ZYDIS_MNEMONIC_INC:
        return compute(values, read_value(values, target), PCS_X86_ADD, number(1), bits);
    case ZYDIS_MNEMONIC_DEC:
        return compute(values, read_value(values, target), PCS_X86_SUB, number(1), bits);
    case ZYDIS_MNEMONIC_NOT:
        return compute(values, read_value(values, target), PCS_X86_XOR, number(-1), bits);
    case ZYDIS_MNEMONIC_TZCNT:
        return compute(values, read_value(values, source), PCS_X86_TZCNT, number(0), bits);
    case ZYDIS_MNEMONIC_NEG:
        return compute(values, ZERO, PCS_X86_SUB, just(read_value(values, target)), bits);
    default:
        return binary_result(values, instruction);
    }
}

/* The pointer that moves past an implied operand: rsp, rsi or rdi. False if it is not modelled. */
static bool moved_pointer(struct pcs_x86_values *values,
                          const struct pcs_x86_instruction *instruction,
                          const ZydisDecodedOperand *operand, enum pcs_x86_register *pointer,
                          pcs_x86_value_id *moved)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN || pcs_x86_repeats(instruction))
        return false;
    pcs_x86_value_id base = read_register(values, operand->mem.base);
    int32_t size = operand->size / 8;
    *pointer = PCS_X86_RSP;
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP) {
        *pointer = pcs_x86_register_of(operand->mem.base);
        pcs_x86_value_id step =
            compute(values, PCS_X86_SLOT_DIRECTION, PCS_X86_MUL, number(size), 64);
        *moved = compute(values, base, PCS_X86_ADD, just(step), decoded->address_width);
    } else if (decoded->meta.category == ZYDIS_CATEGORY_PUSH) {
        *moved = compute(values, base, PCS_X86_SUB, number(size), 64);
    } else if (decoded->meta.category == ZYDIS_CATEGORY_POP ||
               decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        *moved = compute(values, base, PCS_X86_ADD, number(size), 64);
    } else {
        return false;
    }
    return true;
}

void pcs_x86_values_run(struct pcs_x86_values *values,
                        const struct pcs_x86_instruction *instruction)
{
    pcs_x86_value_id after[PCS_X86_REGISTERS];
    uint16_t written = pcs_x86_registers_written(instruction);
    for (unsigned i = 0; i < PCS_X86_REGISTERS; i++)
        after[i] = written >> i & 1 ? opaque(values, 64) : values->registers[i];

    const ZydisDecodedOperand *operand;
    for (unsigned i = 0; (operand = pcs_x86_memory_operand(instruction, i)); i++) {
        enum pcs_x86_register pointer;
        pcs_x86_value_id moved;
        if (moved_pointer(values, instruction, operand, &pointer, &moved))
            after[pointer] = moved;
    }

    /* This comes last for the sake of pop %rsp. */
    operand = &instruction->operands[0];
    bool has_target = instruction->decoded.operand_count_visible > 0 ||
                      instruction->decoded.mnemonic == ZYDIS_MNEMONIC_CDQE;
    if (has_target && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        enum pcs_x86_register target = pcs_x86_register_of(operand->reg.value);
        if (target != PCS_X86_NO_REGISTER)
            after[target] =
                operand->size >= 32 ? result_of(values, instruction) : opaque(values, 64);
    }

    for (unsigned i = 0; i < PCS_X86_REGISTERS; i++)
        values->registers[i] = after[i];
}

void pcs_x86_values_start(struct pcs_x86_values *values, uint64_t ip)
{
    values->count = 0;
    values->is_full = false;
    values->ip = ip;
    for (unsigned i = 0; i < PCS_X86_INPUT_SLOTS; i++)
        opaque(values, i == ZERO ? 0 : 64);
    for (unsigned i = 0; i < PCS_X86_REGISTERS; i++)
        values->registers[i] = (pcs_x86_value_id)i;
}

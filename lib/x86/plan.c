/* Decides, for one ip, which instruction a timer sample stands for and when that is certain. */
#include "x86/access.h"
#include "x86/cache.h"
#include "x86/flags.h"
#include "x86/loop.h"
#include "x86/replay.h"

/* The ways to the ip. Each is a jump, even the step from the instruction before. */
typedef PCS_VEC(struct pcs_x86_jump) way_list;

static way_list ways_to(const struct pcs_x86_function *function, uint32_t at)
{
    way_list ways = {0};
    struct pcs_x86_instruction previous;
    uint32_t from = pcs_x86_previous(function, at);
    pcs_x86_decode(function, from, &previous);
    uint32_t states = pcs_x86_falls_through_when(&previous.decoded);
    if (states)
        PCS_VEC_PUSH(&ways, (struct pcs_x86_jump){from, at, states});

    size_t count;
    const struct pcs_x86_jump *jumps = pcs_x86_jumps_to(function, at, &count);
    for (size_t i = 0; i < count; i++)
        PCS_VEC_PUSH(&ways, jumps[i]);
    return ways;
}

/* Processors run such a comparison and the branch behind it as one, so no sample falls between. */
static bool fuses_with_branch(const struct pcs_x86_instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperand *operand = pcs_x86_memory_operand(instruction, 0);
    return (decoded->mnemonic == ZYDIS_MNEMONIC_CMP || decoded->mnemonic == ZYDIS_MNEMONIC_TEST) &&
           operand && !(decoded->raw.imm[0].size && pcs_x86_is_ip_relative(operand));
}

/* The instruction that accessed memory last thing before a thread came by `way`. */
static bool access_on(const struct pcs_x86_function *function, const struct pcs_x86_jump *way,
                      struct pcs_x86_instruction *instruction)
{
    pcs_x86_decode(function, way->from, instruction);
    if (pcs_x86_flow_of(&instruction->decoded) == PCS_X86_FLOW_NEXT)
        return pcs_x86_memory_operand(instruction, 0) != NULL;

    bool is_jcc = way->taken_when != PCS_X86_ANY_FLAGS;
    if (!is_jcc || way->from == 0 || function->marks[way->from] & PCS_X86_MARK_ENTERED ||
        function->has_lost_way)
        return false;
    pcs_x86_decode(function, pcs_x86_previous(function, way->from), instruction);
    return fuses_with_branch(instruction);
}

/* `way` is certain where the flags rule out all others, or in a loop, all but its entries. */
static void rule_out_others(const struct pcs_x86_function *function, const way_list *ways,
                            const struct pcs_x86_jump *way, struct pcs_x86_plan *plan)
{
    struct pcs_map inside = {0};
    bool is_in_loop = ways->count > 1 && pcs_x86_find_loop(function, way, &plan->loop, &inside);
    plan->certain = plan->certain_in_loop = way->taken_when;
    for (size_t i = 0; i < ways->count; i++) {
        const struct pcs_x86_jump *other = &ways->items[i];
        if (other == way)
            continue;
        plan->certain &= ~other->taken_when;
        if (!is_in_loop || pcs_map_find(&inside, other->from))
            plan->certain_in_loop &= ~other->taken_when;
    }
    pcs_map_free(&inside);
}

static enum pcs_x86_result plan_access(const struct pcs_x86_function *function,
                                       const struct pcs_x86_instruction *instruction, uint64_t ip,
                                       struct pcs_x86_plan *plan)
{
    const ZydisDecodedOperand *operand = pcs_x86_memory_operand(instruction, 0);
    bool has_run = !plan->repeat_bits;
    if (has_run && pcs_x86_repeats(instruction))
        return PCS_X86_OVERWRITTEN; /* its count is gone, and may have been zero */
    plan->instruction = (int32_t)(instruction->address - ip);
    plan->size = operand->size / 8;
    plan->direction = pcs_x86_direction_of(operand);
    return pcs_x86_replay(function, instruction, operand, ip, has_run, &plan->address);
}

/* The first way with an access that some sample could prove. The step from above comes first. */
static enum pcs_x86_result plan_by_ways(const struct pcs_x86_function *function,
                                        const way_list *ways, uint32_t at,
                                        struct pcs_x86_plan *plan)
{
    enum {
        MAX_WAYS_TRIED = 8
    };
    struct pcs_x86_instruction instruction;
    bool has_access = false;
    for (size_t i = 0; i < PCS_MIN(ways->count, MAX_WAYS_TRIED); i++) {
        if (!access_on(function, &ways->items[i], &instruction))
            continue;
        has_access = true;
        rule_out_others(function, ways, &ways->items[i], plan);
        if (plan->certain_in_loop)
            return plan_access(function, &instruction, function->start + at, plan);
    }

    pcs_x86_decode(function, pcs_x86_previous(function, at), &instruction);
    bool is_return = instruction.decoded.meta.category == ZYDIS_CATEGORY_CALL;
    return has_access || is_return || ways->count == 0 ? PCS_X86_BRANCH_TARGET : PCS_X86_NO_ACCESS;
}

static enum pcs_x86_result plan_at(const struct pcs_x86_function *function, uint32_t at,
                                   struct pcs_x86_plan *plan)
{
    /* A rep instruction is interrupted in mid-run, with its pointers at the next element. */
    struct pcs_x86_instruction instruction;
    pcs_x86_decode(function, at, &instruction);
    if (pcs_x86_repeats(&instruction)) {
        plan->repeat_bits = instruction.decoded.address_width;
        return plan_access(function, &instruction, instruction.address, plan);
    }

    if (at == 0 || function->marks[at] & (PCS_X86_MARK_TABLE | PCS_X86_MARK_FOREIGN))
        return PCS_X86_BRANCH_TARGET;
    way_list ways = ways_to(function, at);
    enum pcs_x86_result result = plan_by_ways(function, &ways, at, plan);
    PCS_VEC_FREE(&ways);
    return result;
}

void pcs_x86_plan(struct pcs_x86 *x86, const struct pcs_x86_code *code, uint64_t ip,
                  struct pcs_x86_plan *plan)
{
    *plan = (struct pcs_x86_plan){0};
    uint32_t at;
    const struct pcs_x86_function *function = pcs_x86_find_instruction(x86, code, ip, &at);
    plan->result = function ? plan_at(function, at, plan) : PCS_X86_NO_CODE;
}

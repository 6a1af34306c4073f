/* Arm64 as ptrace(2) shows it. The numbers are spelled out, so that this builds on any host. */
#include "arch/tracee.h"

#include <string.h>

#include "base/macros.h"

/* struct user_pt_regs. */
enum word {
    X0 = 0,
    X7 = 7,
    X8 = 8,
    PC = 32,
    WORDS = 34,
};

#define SVC UINT32_C(0xd4000001)
#define BRK UINT32_C(0xd4200000)

enum {
    SYSCALL_NUMBERS = 1024
};

#define EIGHT(n) n, (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
static const uint8_t word_of_row[] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), PC};

static bool is_svc(const uint8_t *code)
{
    return memcmp(code, &(uint32_t){SVC}, sizeof(uint32_t)) == 0;
}

/* Only the code tells. The kernel rewinds a call that it means to restart before it stops. */
static bool syscall_of(const struct pcs_regset *registers, const struct pcs_code_at_ip *code,
                       struct pcs_syscall *call)
{
    const uint64_t *words = registers->words;
    *call = (struct pcs_syscall){.number = (long)(uint32_t)words[X8], .result = (int64_t)words[X0]};
    memcpy(call->arguments, &words[X0], sizeof call->arguments);
    if (call->number >= SYSCALL_NUMBERS)
        return false;
    if (!code || is_svc(code->before + sizeof code->before - sizeof(uint32_t)))
        return true;
    call->result = -PCS_ERESTARTSYS;
    return is_svc(code->after);
}

static void set_result(struct pcs_regset *registers, int64_t result)
{
    registers->words[X0] = (uint64_t)result;
}

static void set_syscall(struct pcs_regset *registers, const struct pcs_syscall *call,
                        bool is_behind)
{
    registers->words[PC] -= is_behind ? sizeof(uint32_t) : 0;
    registers->words[X8] = (uint64_t)call->number;
    memcpy(&registers->words[X0], call->arguments, sizeof call->arguments);
}

const struct pcs_tracee_rules pcs_arm64_tracee = {
    .regset_size = WORDS * sizeof(uint64_t),
    .word_of_row = word_of_row,
    .syscall_code = (uint64_t)BRK << 32 | SVC,
    .borrowed_words = UINT64_C(1) << X7,
    .forgets_syscalls = true,
    .syscall_of = syscall_of,
    .set_result = set_result,
    .set_syscall = set_syscall,
};

/* The registers of a stopped thread, and the system call that they show. */
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/linux.h"
#include "capture/ptrace/state.h"

static void find_syscall(struct pcs_stop *stop)
{
    const struct pcs_arch *arch = stop->tracer->arch;
    stop->has_syscall = arch->tracee->syscall_of(&stop->registers, NULL, &stop->syscall);
    if (!stop->has_syscall)
        return;
    struct pcs_code_at_ip code = {0};
    const uint64_t start = pcs_stop_register(stop, arch->ip) - sizeof code.before;
    if (!pcs_proc_read_memory(stop->thread->tid, start, &code, sizeof code))
        stop->is_opaque |= pcs_tracer_infers_syscalls(stop->tracer) && errno == EACCES;
    stop->has_syscall = arch->tracee->syscall_of(&stop->registers, &code, &stop->syscall);
}

bool pcs_stop_read(struct pcs_stop *stop)
{
    if (stop->has_registers)
        return true;
    struct iovec set = {&stop->registers, sizeof stop->registers};
    if (pcs_ptrace(PTRACE_GETREGSET, stop->thread->tid, NT_PRSTATUS, (uintptr_t)&set) != 0)
        return false;
    stop->is_foreign = set.iov_len != stop->tracer->arch->tracee->regset_size;
    if ((stop->has_registers = !stop->is_foreign))
        find_syscall(stop);
    return stop->has_registers;
}

/*
 * The kernel has saved the argument, but gives it only at a stop that its siginfo says is for the
 * entry of a call. So that says so for a moment. Setting the call's number, to make /proc show it,
 * would overwrite it on newer kernels.
 */
bool pcs_stop_read_first_argument(struct pcs_stop *stop)
{
    if (!pcs_tracer_infers_syscalls(stop->tracer))
        return true;
    const uint32_t tid = stop->thread->tid;
    const siginfo_t at_entry = {.si_signo = SIGTRAP,
                                .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    siginfo_t kept;
    if (pcs_ptrace(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&kept) != 0)
        return false;
    struct {
        uint64_t kind, ip, sp, number, first_argument;
    } call = {0};
    pcs_ptrace(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)&at_entry);
    const long size = pcs_ptrace(PCS_PTRACE_GET_SYSCALL_INFO, tid, sizeof call, (uintptr_t)&call);
    const bool is_known = size >= (long)sizeof call;
    stop->is_opaque |= pcs_ptrace(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)&kept) == 0 && !is_known;
    stop->syscall.arguments[0] = call.first_argument;
    return is_known;
}

void pcs_stop_write(struct pcs_stop *stop, const struct pcs_regset *registers)
{
    const struct pcs_tracee_rules *rules = stop->tracer->arch->tracee;
    for (size_t i = 0; i < PCS_COUNT(registers->words); i++)
        if (!(rules->borrowed_words >> i & 1))
            stop->registers.words[i] = registers->words[i];
    struct iovec set = {&stop->registers, rules->regset_size};
    pcs_ptrace(PTRACE_SETREGSET, stop->thread->tid, NT_PRSTATUS, (uintptr_t)&set);
    find_syscall(stop);
}

uint64_t pcs_stop_register(const struct pcs_stop *stop, unsigned number)
{
    const struct pcs_arch *arch = stop->tracer->arch;
    size_t row = 0;
    while (arch->registers[row].dwarf != number)
        row++;
    return stop->registers.words[arch->tracee->word_of_row[row]];
}

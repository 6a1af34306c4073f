/*
 * Two kinds of program cannot run as they should while they are traced: those that gain privileges,
 * and those that use ptrace themselves, as debuggers and LeakSanitizer do.
 */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/ptrace/state.h"
#include "elf/elf.h"

static bool names_ptrace(const char *path)
{
    /* The sanitizers make the system call themselves. */
    static const char *const names[] = {"ptrace", "__asan_init", "__lsan_init",
                                        "__lsan_do_leak_check"};
    struct pcs_error ignored;
    struct pcs_elf *elf = pcs_elf_open(path, &ignored);
    GElf_Shdr section;
    char *strings = NULL;
    if (elf &&
        (pcs_elf_section(elf, ".dynstr", &section) || pcs_elf_section(elf, ".strtab", &section)))
        strings = pcs_elf_load(elf, section.sh_offset, section.sh_size);
    bool found = strings && memmem(strings, section.sh_size, "liblsan.so", strlen("liblsan.so"));
    for (size_t i = 0; strings && i < PCS_COUNT(names); i++)
        found |= memmem(strings, section.sh_size, names[i], strlen(names[i]) + 1) != NULL;
    free(strings);
    pcs_elf_free(elf);
    return found;
}

bool pcs_program_may_trace(struct pcs_tracer *tracer, uint32_t tid)
{
    enum {
        MOST_KNOWN = 4096,
        NO = 1,
        YES = 2
    };
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/exe", tid);
    if (stat(path, &status) != 0)
        return false;
    if (tracer->programs.entries.count >= MOST_KNOWN)
        pcs_map_free(&tracer->programs);
    const uint64_t key = pcs_nanoseconds(status.st_ctim) ^ (uint64_t)status.st_ino << 32;
    struct pcs_map_entry *known = pcs_map_add(&tracer->programs, key);
    if (!known->number)
        known->number = names_ptrace(path) ? YES : NO;
    return known->number == YES;
}

static uint64_t auxiliary_value(struct pcs_stop *stop, uint64_t type)
{
    struct pcs_buffer *text = &stop->tracer->text;
    if (!pcs_proc_read(stop->thread->process->pid, stop->thread->tid, "auxv", text))
        return 0;
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= text->size; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, text->bytes + at, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

/* The kernel marks the exec as one that gives privileges even where it has withheld them. */
bool pcs_program_lacks_privileges(struct pcs_stop *stop)
{
    struct pcs_proc_status status;
    return auxiliary_value(stop, AT_SECURE) && pcs_proc_status(stop->thread->tid, &status) &&
           !status.is_privileged;
}

/* A script's interpreter has other arguments than the script had, and a descriptor may be gone. */
static bool leads_to_program(uint32_t tid, uint64_t path_address)
{
    char name[PATH_MAX] = "", path[PATH_MAX + 32];
    pcs_proc_read_memory(tid, path_address, name, sizeof name - 1);
    struct stat program, found;
    snprintf(path, sizeof path, "/proc/%u/exe", tid);
    if (stat(path, &program) != 0)
        return false;
    snprintf(path, sizeof path, "/proc/%u/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    return stat(path, &found) == 0 && found.st_dev == program.st_dev &&
           found.st_ino == program.st_ino;
}

/* The new stack begins with the count of the arguments, then those, a NULL and the environment. */
bool pcs_program_exec_again(struct pcs_stop *stop)
{
    const struct pcs_arch *arch = stop->tracer->arch;
    const uint32_t tid = stop->thread->tid;
    if (!pcs_stop_read(stop))
        return false;
    const uint64_t path = auxiliary_value(stop, AT_EXECFN), sp = pcs_stop_register(stop, arch->sp);
    uint64_t count;
    if (!leads_to_program(tid, path) ||
        pcs_proc_read_memory(tid, sp, &count, sizeof count) != sizeof count ||
        pcs_ptrace(PTRACE_POKETEXT, tid, pcs_stop_register(stop, arch->ip),
                   arch->tracee->syscall_code) != 0)
        return false;
    const struct pcs_syscall call = {
        SYS_execve, .arguments = {path, sp + sizeof count, sp + (count + 2) * sizeof count}};
    struct pcs_regset registers = stop->registers;
    arch->tracee->set_syscall(&registers, &call, false);
    pcs_stop_write(stop, &registers);
    return true;
}

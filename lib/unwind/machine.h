/* What is known of a thread in one frame: some of its registers, and a copy of its stack. */
#ifndef PCS_UNWIND_MACHINE_H
#define PCS_UNWIND_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* DWARF's numbers for x86-64. */
enum pcs_dwarf_register {
    PCS_DWARF_RAX,
    PCS_DWARF_RDX,
    PCS_DWARF_RCX,
    PCS_DWARF_RBX,
    PCS_DWARF_RSI,
    PCS_DWARF_RDI,
    PCS_DWARF_RBP,
    PCS_DWARF_RSP,
    PCS_DWARF_R8,
    PCS_DWARF_R9,
    PCS_DWARF_R10,
    PCS_DWARF_R11,
    PCS_DWARF_R12,
    PCS_DWARF_R13,
    PCS_DWARF_R14,
    PCS_DWARF_R15,
    PCS_DWARF_RIP,
    PCS_DWARF_REGISTERS,
};

/* As bits: the registers that a function must give back as it found them. */
#define PCS_DWARF_PRESERVED (1U << PCS_DWARF_RBX | 1U << PCS_DWARF_RBP | 0xfU << PCS_DWARF_R12)

struct pcs_unwind_machine {
    uint64_t registers[PCS_DWARF_REGISTERS];
    uint32_t known; /* a bit for each register whose value above is true */
    bool is_return; /* rip is a return address, not the next instruction to run */

    const uint8_t *stack;
    uint64_t stack_address;
    size_t stack_size;
};

static inline bool pcs_machine_knows(const struct pcs_unwind_machine *machine, uint64_t number)
{
    return number < PCS_DWARF_REGISTERS && machine->known >> number & 1;
}

static inline void pcs_machine_set(struct pcs_unwind_machine *machine, unsigned number,
                                   uint64_t value)
{
    machine->registers[number] = value;
    machine->known |= 1U << number;
}

/* Reads up to 8 bytes. False if they are not all in the copy of the stack. */
static inline bool pcs_machine_read(const struct pcs_unwind_machine *machine, uint64_t address,
                                    size_t size, uint64_t *value)
{
    uint64_t at = address - machine->stack_address;
    if (machine->stack_size < size || at > machine->stack_size - size)
        return false;
    *value = 0;
    memcpy(value, machine->stack + at, size);
    return true;
}

#endif

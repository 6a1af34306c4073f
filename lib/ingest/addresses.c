#include "ingest/addresses.h"

#include <linux/hw_breakpoint.h>

#include "base/set.h"
#include "x86/access.h"

enum {
    MAX_PLANS = 1 << 16
};

/* perf's numbers for x86 registers, which a recording has wherever it is read. */
enum {
    PERF_IP = 8,
    PERF_FLAGS = 9
};
static const uint8_t perf_numbers[PCS_X86_REGISTERS] = {
    0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23,
};

static const enum pcs_no_address reasons[PCS_X86_RESULTS] = {
    [PCS_X86_NO_ACCESS] = PCS_NO_ADDRESS_NO_ACCESS,
    [PCS_X86_BRANCH_TARGET] = PCS_NO_ADDRESS_BRANCH_TARGET,
    [PCS_X86_OVERWRITTEN] = PCS_NO_ADDRESS_OVERWRITTEN,
    [PCS_X86_THREAD_LOCAL] = PCS_NO_ADDRESS_THREAD_LOCAL,
    [PCS_X86_VECTOR] = PCS_NO_ADDRESS_VECTOR,
    [PCS_X86_NO_CODE] = PCS_NO_ADDRESS_NO_CODE,
    [PCS_X86_UNSUPPORTED] = PCS_NO_ADDRESS_UNSUPPORTED,
};

struct plan_key {
    uint64_t object, address;
};

struct pcs_addresses {
    const struct pcs_machine *machine;
    struct pcs_resolver *resolver;
    struct pcs_objects *objects;
    bool decode;
    struct pcs_x86 *x86;
    struct pcs_set planned;
    PCS_VEC(struct pcs_x86_plan) plans; /* by id in `planned`, less one */
};

/* Where a thread stood when it was sampled. */
struct moment {
    struct pcs_x86_registers registers;
    struct pcs_x86_code code;
    uint64_t address; /* the ip, as linked */
};

struct pcs_addresses *pcs_addresses_new(const struct pcs_machine *machine,
                                        struct pcs_resolver *resolver, struct pcs_objects *objects,
                                        bool decode)
{
    struct pcs_addresses *addresses = PCS_NEW(struct pcs_addresses);
    *addresses = (struct pcs_addresses){
        .machine = machine,
        .resolver = resolver,
        .objects = objects,
        .decode = decode,
        .planned = {.key_size = sizeof(struct plan_key)},
    };
    return addresses;
}

void pcs_addresses_free(struct pcs_addresses *addresses)
{
    if (addresses->x86)
        pcs_x86_free(addresses->x86);
    pcs_set_free(&addresses->planned);
    PCS_VEC_FREE(&addresses->plans);
    free(addresses);
}

static bool read_registers(const struct pcs_perf_regs *regs, struct pcs_x86_registers *registers)
{
    for (size_t i = 0; i < PCS_X86_REGISTERS; i++)
        if (!pcs_perf_reg(regs, perf_numbers[i], &registers->general[i]))
            return false;
    return pcs_perf_reg(regs, PERF_IP, &registers->ip) &&
           pcs_perf_reg(regs, PERF_FLAGS, &registers->flags);
}

/* Returns what stands in the way of decoding, or 0. */
static enum pcs_no_address prepare(struct pcs_addresses *addresses,
                                   const struct pcs_perf_record *record, uint32_t mode,
                                   struct moment *moment)
{
    const struct pcs_perf_regs *regs = &record->sample.user_regs;
    if (mode != PCS_MODE_USER)
        return PCS_NO_ADDRESS_KERNEL;
    if (!addresses->machine->is_x86_64 || regs->abi == PERF_SAMPLE_REGS_ABI_32)
        return PCS_NO_ADDRESS_UNSUPPORTED;
    if (!read_registers(regs, &moment->registers))
        return PCS_NO_ADDRESS_NO_REGISTERS;

    uint64_t ip = moment->registers.ip;
    const struct pcs_mapping *mapping =
        pcs_space_find(pcs_resolver_space(addresses->resolver, record->pid), ip);
    struct pcs_object *object =
        mapping ? pcs_objects_get(addresses->objects, record->pid, mapping) : NULL;
    if (!object || pcs_elf_header(object->elf)->e_machine != EM_X86_64 ||
        !pcs_elf_address_of(object->elf, pcs_mapping_offset(mapping, ip), &moment->address))
        return PCS_NO_ADDRESS_NO_CODE;
    moment->code = pcs_object_code(object);
    if (!addresses->x86)
        addresses->x86 = pcs_x86_new();
    return 0;
}

static const struct pcs_x86_plan *plan_for(struct pcs_addresses *addresses,
                                           const struct moment *moment)
{
    if (addresses->plans.count == MAX_PLANS) {
        pcs_set_free(&addresses->planned);
        addresses->plans.count = 0;
    }
    struct plan_key key = {moment->code.id, moment->address};
    uint32_t id = pcs_set_add(&addresses->planned, &key);
    if (id > addresses->plans.count) {
        PCS_VEC_EXTEND(&addresses->plans, id);
        pcs_x86_plan(addresses->x86, &moment->code, moment->address,
                     &addresses->plans.items[id - 1]);
    }
    return &addresses->plans.items[id - 1];
}

static enum pcs_op op_of(bool loads, bool stores)
{
    if (loads)
        return stores ? PCS_OP_UPDATE : PCS_OP_LOAD;
    return stores ? PCS_OP_STORE : PCS_OP_UNKNOWN;
}

static void set_access(struct pcs_addresses *addresses, uint32_t pid, uint64_t ip,
                       const struct pcs_x86_access *access, struct pcs_sample *sample)
{
    sample->addr = access->address;
    sample->size = access->size;
    sample->op = op_of(access->direction & PCS_X86_LOAD,
                       access->direction & PCS_X86_STORE || access->is_written_back);
    sample->access = pcs_resolver_frame(addresses->resolver, pid,
                                        ip + (uint64_t)(int64_t)access->instruction, 0);
}

static void fill_from_registers(struct pcs_addresses *addresses,
                                const struct pcs_perf_record *record, struct pcs_sample *sample)
{
    if (!addresses->decode || !(record->sample.fields & PERF_SAMPLE_REGS_USER))
        return;
    struct moment moment;
    sample->no_address = prepare(addresses, record, sample->mode, &moment);
    if (sample->no_address)
        return;
    struct pcs_x86_access access;
    enum pcs_x86_result result = pcs_x86_evaluate(addresses->x86, plan_for(addresses, &moment),
                                                  record->tid, &moment.registers, &access);
    if (result != PCS_X86_FOUND) {
        sample->no_address = reasons[result];
        return;
    }
    sample->origin = PCS_ORIGIN_DECODED;
    set_access(addresses, record->pid, moment.registers.ip, &access, sample);
}

/* The trap tells which word was touched. The code tells which bytes of it, and how. */
static void fill_from_trap(struct pcs_addresses *addresses, const struct perf_event_attr *attr,
                           const struct pcs_perf_record *record, struct pcs_sample *sample)
{
    uint64_t watched = record->sample.addr ? record->sample.addr : attr->bp_addr;
    sample->addr = watched;
    if (attr->bp_type == HW_BREAKPOINT_W)
        sample->op = PCS_OP_STORE;

    struct moment moment;
    if (prepare(addresses, record, sample->mode, &moment))
        return;
    struct pcs_x86_access access;
    enum pcs_x86_result result =
        pcs_x86_explain_trap(addresses->x86, &moment.code, moment.address, &moment.registers,
                             watched, (uint32_t)attr->bp_len, &access);
    if (result != PCS_X86_FOUND && result != PCS_X86_OVERWRITTEN && result != PCS_X86_THREAD_LOCAL)
        return;
    set_access(addresses, record->pid, moment.registers.ip, &access, sample);
    if (result != PCS_X86_FOUND && access.size < attr->bp_len)
        sample->size = 0; /* somewhere in the word */
}

static void fill_from_hardware(const struct pcs_perf_event *event,
                               const struct pcs_perf_sample *raw, struct pcs_sample *sample)
{
    if (raw->fields & PERF_SAMPLE_WEIGHT) {
        sample->flags |= PCS_SAMPLE_HAS_WEIGHT;
        sample->weight = raw->weight;
    }
    /* perf asks for a data source along with DWARF stacks, of events that have none. */
    uint64_t op = raw->data_src >> PERF_MEM_OP_SHIFT & 0x1f;
    if (raw->fields & PERF_SAMPLE_DATA_SRC &&
        (raw->addr || raw->fields & PERF_SAMPLE_WEIGHT || op & ~(uint64_t)PERF_MEM_OP_NA)) {
        sample->flags |= PCS_SAMPLE_HAS_DATA_SRC;
        sample->data_src = raw->data_src;
        sample->op = op_of(op & PERF_MEM_OP_LOAD, op & PERF_MEM_OP_STORE);
    }
    if (!raw->addr)
        return;
    sample->origin = PCS_ORIGIN_HARDWARE;
    sample->addr = raw->addr;
    if (event->precise || event->attr.precise_ip)
        sample->access = sample->frame;
}

void pcs_addresses_fill(struct pcs_addresses *addresses, const struct pcs_source_event *event,
                        const struct pcs_perf_record *record, struct pcs_sample *sample)
{
    switch (event->addresses) {
    case PCS_ADDRESS_NONE:
        break;
    case PCS_ADDRESS_REGISTERS:
        fill_from_registers(addresses, record, sample);
        break;
    case PCS_ADDRESS_FAULT:
        if (record->sample.fields & PERF_SAMPLE_ADDR) {
            sample->origin = PCS_ORIGIN_FAULT;
            sample->addr = record->sample.addr;
            sample->access = sample->frame;
        }
        break;
    case PCS_ADDRESS_TRAP:
        /* The hits of a breakpoint that the user asked for carry weight, unlike those of --watch.
         */
        sample->origin = event->role == PCS_ROLE_WATCH ? PCS_ORIGIN_WATCH : PCS_ORIGIN_HARDWARE;
        fill_from_trap(addresses, &event->perf.attr, record, sample);
        break;
    case PCS_ADDRESS_HARDWARE:
        fill_from_hardware(&event->perf, &record->sample, sample);
        break;
    }
    if (sample->origin != PCS_ORIGIN_NONE)
        sample->region = pcs_resolver_region(
            addresses->resolver, sample->mode > PCS_MODE_USER ? PCS_UNKNOWN : record->pid,
            sample->addr);
}

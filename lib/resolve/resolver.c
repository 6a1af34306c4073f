/*
 * Answers are cached in direct-mapped tables, under the version of the address space that gave
 * them. Versions never repeat, so nothing is invalidated but by a new epoch.
 */
#include "resolve/resolver.h"

#include "base/vec.h"
#include "resolve/memory.h"

enum {
    FRAME_SLOTS = 1 << 16,
    MAPPING_SLOTS = 1 << 10,
    /* A process with more binaries below a frame's than this has the frame's address stored. */
    MAX_BINARIES_SCANNED = 4096,
    /* Keeps one thread's ancestry far below the dictionary's limit. */
    MAX_ANCESTORS = 1 << 17,
};

struct frame_slot {
    uint64_t ip;
    uint64_t version; /* times four, plus the frame's flags */
    pcs_frame_id frame;
    uint32_t round;
};

/* What is known of the mapping that begins at `start`. */
struct mapping_slot {
    uint64_t start, version;
    uint32_t id;
    bool ambiguous; /* code whose addresses the mmap2 records do not give back */
};

/* A mapping that was found for the inverse, whose module is `module`. */
struct inverse_slot {
    uint64_t version;
    uint64_t first_offset, size, start;
    pcs_module_id module;
};

struct caches {
    struct frame_slot frames[FRAME_SLOTS];
    struct mapping_slot modules[MAPPING_SLOTS], regions[MAPPING_SLOTS];
    struct inverse_slot inverses[MAPPING_SLOTS];
};

struct pcs_resolver {
    struct pcs_dict *dict;
    struct pcs_tasks *tasks;
    struct pcs_space kernel, nowhere;
    uint64_t mappings;

    struct caches *caches;
    uint64_t generation;     /* of the dictionary, when the caches were made */
    struct pcs_task *recent; /* the last task that was asked about, until the tasks change */
    PCS_VEC(struct pcs_task *) line;

    pcs_frame_hook *hook;
    void *hook_context;
    uint32_t round; /* of asking the hook */
};

struct pcs_resolver *pcs_resolver_new(struct pcs_dict *dict)
{
    struct pcs_resolver *resolver = PCS_NEW(struct pcs_resolver);
    resolver->dict = dict;
    resolver->tasks = pcs_tasks_new();
    /* Far from any version that a process has. */
    resolver->nowhere.version = resolver->nowhere.code_version = UINT64_C(1) << 60;
    resolver->kernel.code_version = resolver->nowhere.version + 1;
    return resolver;
}

void pcs_resolver_free(struct pcs_resolver *resolver)
{
    if (!resolver)
        return;
    pcs_tasks_free(resolver->tasks);
    pcs_space_clear(&resolver->kernel);
    PCS_VEC_FREE(&resolver->line);
    free(resolver->caches);
    free(resolver);
}

void pcs_resolver_set_hook(struct pcs_resolver *resolver, pcs_frame_hook *hook, void *context)
{
    resolver->hook = hook;
    resolver->hook_context = context;
}

const struct pcs_tasks *pcs_resolver_tasks(const struct pcs_resolver *resolver)
{
    return resolver->tasks;
}

static struct caches *caches_of(struct pcs_resolver *resolver)
{
    if (resolver->generation != resolver->dict->generation) {
        free(resolver->caches);
        resolver->caches = PCS_NEW(struct caches);
        resolver->generation = resolver->dict->generation;
    }
    return resolver->caches;
}

static uint32_t slot_of(uint64_t key, uint64_t version, uint32_t slots)
{
    return (uint32_t)((key + (version << 24)) * 0x9e3779b97f4a7c15U >> 40) & (slots - 1);
}

void pcs_resolver_map(struct pcs_resolver *resolver, const struct pcs_mmap2 *mmap2, uint64_t tag)
{
    struct pcs_backing backing = {
        .path = pcs_dict_string(resolver->dict, mmap2->path),
        .identity = pcs_dict_string(resolver->dict, mmap2->identity),
        .identity_kind = mmap2->identity_kind,
        .major = mmap2->major,
        .minor = mmap2->minor,
        .inode = mmap2->inode,
        .generation = mmap2->generation,
        .serial = ++resolver->mappings,
        .tag = tag,
        .writable = mmap2->prot & PCS_PROT_WRITE,
        .executable = mmap2->prot & PCS_PROT_EXEC,
        .shared = mmap2->flags & PCS_TASK_SHARED,
    };
    backing.is_file = pcs_memory_is_file(backing.path);
    struct pcs_mapping mapping = {
        .start = mmap2->start,
        .end = mmap2->start + PCS_MIN(mmap2->len, UINT64_MAX - mmap2->start),
        .pgoff = *backing.path == '[' ? 0 : mmap2->pgoff, /* old kernels give an address */
        .backing = &backing,
    };
    resolver->recent = NULL;
    if (mmap2->pid != PCS_UNKNOWN) {
        pcs_tasks_map(resolver->tasks, mmap2->pid, &mapping);
    } else {
        pcs_space_map(&resolver->kernel, &mapping);
        resolver->kernel.code_version++;
    }
}

static void apply_comm(struct pcs_resolver *resolver, const struct pcs_comm *comm)
{
    if (comm->pid == PCS_UNKNOWN || comm->tid == PCS_UNKNOWN)
        return;
    if (comm->flags & PCS_TASK_EXEC)
        pcs_tasks_exec(resolver->tasks, comm->pid);
    pcs_tasks_rename(resolver->tasks, comm->pid, comm->tid,
                     pcs_dict_string(resolver->dict, comm->name));
}

static void apply_fork(struct pcs_resolver *resolver, const struct pcs_fork *fork)
{
    if (fork->pid == PCS_UNKNOWN || fork->tid == PCS_UNKNOWN)
        return;
    if (fork->flags & PCS_TASK_SYNTHESIZED)
        pcs_tasks_discover(resolver->tasks, fork->pid, fork->tid, fork->ppid);
    else
        pcs_tasks_fork(resolver->tasks, fork->pid, fork->tid, fork->ppid, fork->ptid);
}

void pcs_resolver_apply(struct pcs_resolver *resolver, const struct pcs_record *record)
{
    switch (record->type) {
    case PCS_RECORD_BEGIN:
        pcs_tasks_free(resolver->tasks);
        resolver->tasks = pcs_tasks_new();
        pcs_space_clear(&resolver->kernel);
        resolver->generation = 0;
        break;
    case PCS_RECORD_COMM:
        apply_comm(resolver, &record->comm);
        break;
    case PCS_RECORD_FORK:
        apply_fork(resolver, &record->fork);
        break;
    case PCS_RECORD_EXIT:
        pcs_tasks_exit(resolver->tasks, record->exit.pid, record->exit.tid);
        break;
    case PCS_RECORD_MMAP2:
        pcs_resolver_map(resolver, &record->mmap2, 0);
        break;
    default:
        return;
    }
    resolver->recent = NULL;
}

const struct pcs_space *pcs_resolver_space(struct pcs_resolver *resolver, uint32_t pid)
{
    if (pid == PCS_UNKNOWN)
        return &resolver->nowhere;
    if (!resolver->recent || resolver->recent->pid != pid)
        resolver->recent = pcs_tasks_get(resolver->tasks, pid, pid);
    return resolver->recent->space;
}

/* A task's memo is its id, under the low half of the dictionary's generation. */
static pcs_thread_id known_thread(const struct pcs_resolver *resolver, const struct pcs_task *task)
{
    return task->memo >> 32 == (uint32_t)resolver->dict->generation ? (uint32_t)task->memo : 0;
}

static pcs_thread_id add_thread(struct pcs_resolver *resolver, struct pcs_task *task)
{
    struct pcs_dict *dict = resolver->dict;
    pcs_thread_id id = 0;
    for (; task && !(id = known_thread(resolver, task)); task = task->parent) {
        if (resolver->line.count == MAX_ANCESTORS)
            break;
        PCS_VEC_PUSH(&resolver->line, task);
    }
    while (resolver->line.count) {
        task = resolver->line.items[--resolver->line.count];
        const char *comm = task->pid == 0 && !*task->comm ? "swapper" : task->comm;
        struct pcs_thread thread = {task->pid, task->tid, pcs_dict_add_string(dict, comm), id};
        id = pcs_dict_add_thread(dict, &thread);
        task->memo = dict->generation << 32 | id;
    }
    return id;
}

pcs_thread_id pcs_resolver_thread(struct pcs_resolver *resolver, uint32_t pid, uint32_t tid)
{
    if (pid == PCS_UNKNOWN || tid == PCS_UNKNOWN) {
        struct pcs_thread thread = {.pid = pid, .tid = tid};
        if (pid != PCS_UNKNOWN) {
            thread.parent = pcs_resolver_thread(resolver, pid, pid);
            thread.comm = pcs_dict_thread(resolver->dict, thread.parent)->comm;
        }
        return pcs_dict_add_thread(resolver->dict, &thread);
    }
    if (!resolver->recent || resolver->recent->tid != tid || resolver->recent->pid != pid)
        resolver->recent = pcs_tasks_get(resolver->tasks, pid, tid);
    pcs_thread_id id = known_thread(resolver, resolver->recent);
    return id ? id : add_thread(resolver, resolver->recent);
}

static uint64_t end_offset(const struct pcs_mapping *mapping)
{
    return pcs_mapping_offset(mapping, mapping->end);
}

/* Whether a lower mapping of the same path may hold some of this one's offsets. */
static bool is_shadowed(const struct pcs_space *space, const struct pcs_mapping *mapping)
{
    const struct pcs_mapping *other = pcs_space_binary_from(space, 0);
    for (int scanned = 0; scanned < MAX_BINARIES_SCANNED; scanned++) {
        if (other->start >= mapping->start)
            return false;
        if (other->pgoff < end_offset(mapping) && mapping->pgoff < end_offset(other) &&
            strcmp(other->backing->path, mapping->backing->path) == 0)
            return true;
        other = pcs_space_binary_from(space, other->end);
    }
    return true;
}

static void locate_in_user(struct pcs_resolver *resolver, const struct pcs_space *space,
                           const struct pcs_mapping *mapping, struct pcs_frame *frame)
{
    struct mapping_slot *slot =
        &caches_of(resolver)->modules[slot_of(mapping->start, space->code_version, MAPPING_SLOTS)];
    if (slot->start != mapping->start || slot->version != space->code_version)
        *slot = (struct mapping_slot){
            .start = mapping->start,
            .version = space->code_version,
            .id = pcs_memory_module(resolver->dict, space, mapping->backing),
            .ambiguous = mapping->backing->is_file && is_shadowed(space, mapping),
        };
    frame->module = slot->id;
    if (slot->ambiguous)
        frame->address = frame->offset;
    if (mapping->backing->is_file)
        frame->offset = pcs_mapping_offset(mapping, frame->offset);
}

static pcs_module_id kernel_module(struct pcs_resolver *resolver, const struct pcs_mapping *mapping)
{
    struct pcs_module module = {
        .kind = PCS_MODULE_KERNEL,
        .path =
            pcs_dict_add_string(resolver->dict, mapping ? mapping->backing->path : PCS_KERNEL_PATH),
    };
    if (mapping) {
        module.identity_kind = mapping->backing->identity_kind;
        module.identity = pcs_dict_add_string(resolver->dict, mapping->backing->identity);
    }
    return pcs_dict_add_module(resolver->dict, &module);
}

static const struct pcs_space *space_for(struct pcs_resolver *resolver, uint32_t pid,
                                         uint32_t flags)
{
    return flags & PCS_FRAME_KERNEL ? &resolver->kernel : pcs_resolver_space(resolver, pid);
}

/* Fills `frame`, whose offset is still the raw address, and returns its mapping or NULL. */
static const struct pcs_mapping *locate(struct pcs_resolver *resolver,
                                        const struct pcs_space *space, struct pcs_frame *frame)
{
    /* A call can be the last instruction of its mapping. */
    uint64_t inside = frame->offset - (frame->flags & PCS_FRAME_RETURN ? 1 : 0);
    const struct pcs_mapping *mapping = pcs_space_find(space, inside);
    if (frame->flags & PCS_FRAME_KERNEL)
        frame->module = kernel_module(resolver, mapping);
    else if (mapping && mapping->backing->executable)
        locate_in_user(resolver, space, mapping, frame);
    else
        return NULL;
    return mapping;
}

struct pcs_frame pcs_resolver_locate(struct pcs_resolver *resolver, uint32_t pid, uint64_t ip,
                                     uint32_t flags)
{
    struct pcs_frame frame = {.offset = ip, .flags = flags};
    locate(resolver, space_for(resolver, pid, flags), &frame);
    return frame;
}

static pcs_frame_id add_frame(struct pcs_resolver *resolver, uint32_t pid,
                              const struct pcs_mapping *mapping, struct pcs_frame frame)
{
    if (resolver->hook)
        resolver->hook(resolver->hook_context, pid, mapping, &frame);
    return pcs_dict_add_frame(resolver->dict, &frame);
}

size_t pcs_resolver_callers(struct pcs_resolver *resolver, uint32_t pid, const uint64_t *ips,
                            size_t count, uint32_t flags, pcs_frame_id *frames)
{
    const struct pcs_space *space = space_for(resolver, pid, flags);
    const uint64_t version = space->code_version << 2 | (flags & 3);
    struct frame_slot *slots = caches_of(resolver)->frames;
    /* Waiting for the table is most of the cost, so wait for all of the slots at once. */
    for (size_t i = 1; i < count; i++)
        __builtin_prefetch(&slots[slot_of(ips[i], version, FRAME_SLOTS)]);

    for (size_t i = 0; i < count; i++) {
        struct frame_slot *slot = &slots[slot_of(ips[i], version, FRAME_SLOTS)];
        if (slot->ip != ips[i] || slot->version != version || slot->round != resolver->round) {
            struct pcs_frame frame = {.offset = ips[i], .flags = flags};
            const struct pcs_mapping *mapping = locate(resolver, space, &frame);
            if (!frame.module && space->binaries)
                return i;
            pcs_frame_id id = add_frame(resolver, pid, mapping, frame);
            *slot = (struct frame_slot){ips[i], version, id, resolver->round};
        }
        frames[i] = slot->frame;
    }
    return count;
}

pcs_frame_id pcs_resolver_frame(struct pcs_resolver *resolver, uint32_t pid, uint64_t ip,
                                uint32_t flags)
{
    pcs_frame_id id;
    if (pcs_resolver_callers(resolver, pid, &ip, 1, flags, &id))
        return id;
    return add_frame(resolver, pid, NULL, (struct pcs_frame){.offset = ip, .flags = flags});
}

void pcs_resolver_forget_frames(struct pcs_resolver *resolver)
{
    resolver->round++;
}

pcs_region_id pcs_resolver_region(struct pcs_resolver *resolver, uint32_t pid, uint64_t address)
{
    const struct pcs_space *space = pcs_resolver_space(resolver, pid);
    const struct pcs_mapping *mapping = pcs_space_find(space, address);
    if (!mapping) {
        struct pcs_region region = {.kind = PCS_REGION_KERNEL};
        if (!pcs_is_kernel_address(address))
            region = (struct pcs_region){
                .kind = PCS_REGION_UNMAPPED,
                .space = space->id ? space->id : PCS_UNKNOWN,
            };
        return pcs_dict_add_region(resolver->dict, &region);
    }
    struct mapping_slot *slot =
        &caches_of(resolver)->regions[slot_of(mapping->start, space->version, MAPPING_SLOTS)];
    if (slot->start != mapping->start || slot->version != space->version)
        *slot = (struct mapping_slot){
            .start = mapping->start,
            .version = space->version,
            .id = pcs_memory_region(resolver->dict, space, mapping),
        };
    return slot->id;
}

static const struct pcs_mapping *lowest_holding(const struct pcs_space *space, const char *path,
                                                uint64_t offset)
{
    const struct pcs_mapping *mapping = pcs_space_binary_from(space, 0);
    for (int scanned = 0; mapping && scanned < MAX_BINARIES_SCANNED; scanned++) {
        if (offset - mapping->pgoff < mapping->end - mapping->start &&
            strcmp(mapping->backing->path, path) == 0)
            return mapping;
        mapping = pcs_space_binary_from(space, mapping->end);
    }
    return NULL;
}

uint64_t pcs_resolver_address(struct pcs_resolver *resolver, uint32_t pid, pcs_frame_id id)
{
    const struct pcs_frame *frame = pcs_dict_frame(resolver->dict, id);
    const struct pcs_module *module = pcs_dict_module(resolver->dict, frame->module);
    if (frame->address)
        return frame->address;
    if (!frame->module || module->kind == PCS_MODULE_KERNEL || module->kind == PCS_MODULE_JIT)
        return frame->offset;

    const struct pcs_space *space = pcs_resolver_space(resolver, pid);
    uint64_t inside = frame->offset - (frame->flags & PCS_FRAME_RETURN ? 1 : 0);
    struct inverse_slot *slot =
        &caches_of(resolver)->inverses[slot_of(frame->module, space->code_version, MAPPING_SLOTS)];
    if (slot->module == frame->module && slot->version == space->code_version &&
        inside - slot->first_offset < slot->size)
        return slot->start + frame->offset - slot->first_offset;

    const struct pcs_mapping *mapping =
        lowest_holding(space, pcs_dict_string(resolver->dict, module->path), inside);
    if (!mapping)
        return 0;
    if (!is_shadowed(space, mapping))
        *slot = (struct inverse_slot){space->code_version, mapping->pgoff,
                                      mapping->end - mapping->start, mapping->start, frame->module};
    return mapping->start + frame->offset - mapping->pgoff;
}

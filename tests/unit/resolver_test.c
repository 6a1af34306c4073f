#include <string.h>

#include "resolve/resolver.h"
#include "support/unit.h"

static struct pcs_dict *dict;
static struct pcs_resolver *resolver;

static int set_up(void **state)
{
    (void)state;
    dict = pcs_dict_new();
    resolver = pcs_resolver_new(dict);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pcs_resolver_free(resolver);
    pcs_dict_free(dict);
    return 0;
}

/* `mode` is as in /proc/PID/maps. Inode 0 is none, except for SysV memory. */
static void map(uint32_t pid, uint64_t start, uint64_t len, uint64_t pgoff, const char *mode,
                uint64_t inode, const char *path)
{
    struct pcs_record record = {.type = PCS_RECORD_MMAP2};
    record.mmap2 = (struct pcs_mmap2){
        .pid = pid,
        .tid = pid,
        .start = start,
        .len = len,
        .pgoff = pgoff,
        .inode = inode,
        .minor = inode || strstr(path, "SYSV"),
        .prot = (mode[1] == 'w' ? PCS_PROT_WRITE : 0) | (mode[2] == 'x' ? PCS_PROT_EXEC : 0),
        .flags = mode[3] == 's' ? PCS_TASK_SHARED : 0,
        .path = pcs_dict_add_string(dict, path),
    };
    pcs_resolver_apply(resolver, &record);
}

static void fork_process(uint32_t pid, uint32_t ppid, uint32_t flags)
{
    struct pcs_record record = {.type = PCS_RECORD_FORK, .fork = {pid, pid, ppid, ppid, flags}};
    pcs_resolver_apply(resolver, &record);
}

static void comm(uint32_t pid, const char *name, uint32_t flags)
{
    struct pcs_comm value = {pid, pid, pcs_dict_add_string(dict, name), flags};
    pcs_resolver_apply(resolver, &(struct pcs_record){.type = PCS_RECORD_COMM, .comm = value});
}

static struct pcs_region region_at(uint32_t pid, uint64_t address)
{
    return *pcs_dict_region(dict, pcs_resolver_region(resolver, pid, address));
}

static struct pcs_frame frame_at(uint32_t pid, uint64_t ip, uint32_t flags)
{
    pcs_frame_id id = pcs_resolver_frame(resolver, pid, ip, flags);
    assert_int_equal(pcs_resolver_address(resolver, pid, id), ip);
    return *pcs_dict_frame(dict, id);
}

static const char *path_of(pcs_module_id module)
{
    return pcs_dict_string(dict, pcs_dict_module(dict, module)->path);
}

/* By the rule in format/entries.h. */
static bool same_byte(uint32_t pid, uint64_t address, uint32_t other_pid, uint64_t other_address)
{
    struct pcs_region a = region_at(pid, address), b = region_at(other_pid, other_address);
    if (a.space || b.space)
        return a.space == b.space && address == other_address;
    return a.major == b.major && a.minor == b.minor && a.inode == b.inode &&
           address - a.start + a.pgoff == other_address - b.start + b.pgoff;
}

TEST(a_forked_child_shares_only_what_the_kernel_shares)
{
    static const struct {
        const char *mode, *path;
        uint64_t inode;
        enum pcs_region_kind kind;
        bool shared;
    } cases[] = {
        {"rw-s", "/dev/shm/q", 7, PCS_REGION_FILE, true},
        {"r--p", "/bin/x", 8, PCS_REGION_FILE, true},
        {"rw-p", "/bin/x", 8, PCS_REGION_FILE, false},
        {"rw-s", "/dev/zero (deleted)", 9, PCS_REGION_FILE, true},
        {"rw-p", "/dev/zero", 4, PCS_REGION_ANONYMOUS, false},
        {"rw-s", "/memfd:ring (deleted)", 10, PCS_REGION_FILE, true},
        {"rw-s", "/SYSV00000000 (deleted)", 0, PCS_REGION_FILE, true},
        {"rw-s", "/anon_hugepage (deleted)", 11, PCS_REGION_FILE, true},
        {"rw-p", "/anon_hugepage (deleted)", 12, PCS_REGION_ANONYMOUS, false},
        {"rw-s", "[anon_shmem:queue]", 13, PCS_REGION_FILE, true},
        {"rw-s", "//anon", 0, PCS_REGION_FILE, true},
        {"rw-p", "//anon", 0, PCS_REGION_ANONYMOUS, false},
        {"rw-p", "[heap]", 0, PCS_REGION_HEAP, false},
        {"rw-p", "[stack]", 0, PCS_REGION_STACK, false},
        {"r--p", "[vvar]", 0, PCS_REGION_SPECIAL, false},
    };
    for (size_t i = 0; i < PCS_COUNT(cases); i++) {
        map(10, 0x1000, 0x1000, 0, cases[i].mode, cases[i].inode, cases[i].path);
        fork_process(11, 10, 0);
        assert_int_equal(region_at(11, 0x1040).kind, cases[i].kind);
        assert_int_equal(same_byte(10, 0x1040, 11, 0x1040), cases[i].shared);
    }
    assert_int_equal(region_at(10, 0x9000).kind, PCS_REGION_UNMAPPED);
    assert_false(same_byte(10, 0x9000, 11, 0x9000));
    assert_int_equal(region_at(10, 0xffff888000000000).kind, PCS_REGION_KERNEL);
    assert_true(same_byte(10, 0xffff888000000000, 11, 0xffff888000000000));
}

TEST(shared_memory_is_known_by_its_offset)
{
    for (uint64_t inode = 0; inode < 2; inode++) {
        map(10, 0x10000, 0x4000, 0, "rw-s", inode, "/dev/shm/a");
        map(10, 0x11000, 0x1000, 0x1000, "rw-s", 2 * inode, "/dev/shm/b");
        map(11, 0x50000, 0x3000, 0x1000, "rw-s", inode, "/dev/shm/a");
        assert_true(same_byte(10, 0x12048, 11, 0x51048));
        assert_false(same_byte(10, 0x11048, 11, 0x50048));
    }
    map(10, 0x1000, 0x1000, 0, "rw-s", 0, "//anon");
    map(11, 0x1000, 0x1000, 0, "rw-s", 0, "//anon");
    assert_false(same_byte(10, 0x1000, 11, 0x1000));
    map(10, 0x1000, 0x1000, 0, "rw-s", 3, "/SYSV00000000 (deleted)");
    map(11, 0x1000, 0x1000, 0, "rw-s", 3, "/memfd:m (deleted)");
    assert_false(same_byte(10, 0x1000, 11, 0x1000));
}

TEST(exec_and_a_synthesized_fork_start_with_nothing_and_a_rescan_keeps_all)
{
    map(10, 0x1000, 0x1000, 0, "rw-p", 0, "[heap]");
    uint32_t space = region_at(10, 0x1000).space;
    fork_process(11, 10, PCS_TASK_SYNTHESIZED);
    assert_int_equal(region_at(11, 0x1000).kind, PCS_REGION_UNMAPPED);
    fork_process(10, 1, PCS_TASK_SYNTHESIZED);
    assert_int_equal(region_at(10, 0x1000).kind, PCS_REGION_HEAP);
    assert_int_equal(region_at(10, 0x1000).space, space);
    comm(10, "other", PCS_TASK_EXEC);
    assert_int_equal(region_at(10, 0x1000).kind, PCS_REGION_UNMAPPED);
    assert_int_not_equal(region_at(10, 0x1000).space, space);

    /* Until exec returns, samples carry the old program's ip. It is no caller of the new one. */
    pcs_frame_id frame;
    assert_int_equal(pcs_resolver_callers(resolver, 10, &(uint64_t){0x1000}, 1, 0, &frame), 0);
    assert_int_equal(pcs_resolver_callers(resolver, 11, &(uint64_t){0x1000}, 1, 0, &frame), 1);
}

static void load_library(uint64_t base)
{
    map(10, base, 0x6000, 0, "r--p", 5, "/lib/a.so");
    map(10, base + 0x1000, 0x1000, 0x1000, "r-xp", 5, "/lib/a.so");
    map(10, base + 0x3000, 0x1000, 0x2000, "rw-p", 5, "/lib/a.so");
    map(10, base + 0x4000, 0x2000, 0, "rw-p", 0, "//anon");
}

TEST(data_and_bss_are_anchored_to_their_own_copy_of_a_binary)
{
    load_library(0x10000);
    load_library(0x16000);
    map(10, 0x1b000, 0x1000, 0, "r--p", 0, "//anon");
    map(10, 0x18000, 0x1000, 0x1800, "r-xp", 5, "/lib/a.so");
    for (uint64_t address = 0x10000; address < 0x1c000; address += 0x1000) {
        struct pcs_region region = region_at(10, address);
        assert_string_equal(path_of(region.module), "/lib/a.so");
        assert_int_equal(region.base, address < 0x16000 ? 0x10000 : 0x16000);
        assert_int_equal(region.code_offset, 0x1000);
    }
    map(10, 0x900000, 0x1000, 0, "rw-p", 0, "//anon");
    map(10, 0x1c000, 0x1000, 0, "r--p", 6, "/etc/data");
    assert_int_equal(region_at(10, 0x900000).module, 0);
    assert_int_equal(region_at(10, 0x1c000).module, 0);
}

TEST(processes_share_frames_and_addresses_come_back)
{
    load_library(0x10000);
    load_library(0x16000);
    map(11, 0x71000, 0x1000, 0x1000, "r-xp", 5, "/lib/a.so");
    assert_int_equal(pcs_resolver_frame(resolver, 10, 0x11020, 0),
                     pcs_resolver_frame(resolver, 11, 0x71020, 0));
    assert_int_equal(frame_at(11, 0x71020, 0).offset, 0x1020);
    assert_int_equal(frame_at(10, 0x11020, 0).address, 0);
    assert_int_equal(frame_at(10, 0x17020, 0).address, 0x17020);
    assert_int_equal(frame_at(11, 0x72000, PCS_FRAME_RETURN).offset, 0x2000);
    assert_int_equal(frame_at(11, 0x72000, 0).module, 0);
    const uint64_t ips[] = {0x11020, 0x13000, 0x11020};
    pcs_frame_id frames[3];
    assert_int_equal(pcs_resolver_callers(resolver, 10, ips, 3, 0, frames), 1);

    map(11, 0x71000, 0x1000, 0, "r-xp", 6, "/lib/b.so");
    assert_string_equal(path_of(frame_at(11, 0x71020, 0).module), "/lib/b.so");
}

TEST(other_code_has_modules_of_its_own)
{
    map(10, 0x7000, 0x1000, 0x7000, "r-xp", 0, "[vdso]");
    map(10, 0x9000, 0x1000, 0x9000, "rwxp", 0, "//anon");
    map(PCS_UNKNOWN, 0xffffffffc0000000, 0x1000, 0, "r-xp", 0, "[ext4]");
    map(10, 0xa000, 0x1000, 0, "r-xs", 3, "/memfd:doublemapper (deleted)");
    fork_process(11, 10, 0);
    assert_int_equal(frame_at(10, 0xa010, 0).module, frame_at(10, 0x9010, 0).module);
    assert_int_equal(frame_at(10, 0x7010, 0).offset, 0x10);
    assert_int_equal(frame_at(10, 0x7010, 0).module, frame_at(11, 0x7010, 0).module);
    assert_int_not_equal(frame_at(10, 0x9010, 0).module, frame_at(11, 0x9010, 0).module);
    assert_string_equal(path_of(frame_at(10, 0xffffffffc0000010, PCS_FRAME_KERNEL).module),
                        "[ext4]");
    assert_string_equal(path_of(frame_at(10, 0xffffffff81000000, PCS_FRAME_KERNEL).module),
                        PCS_KERNEL_PATH);
}

static const char *parent_name(uint32_t pid)
{
    pcs_thread_id id = pcs_resolver_thread(resolver, pid, pid);
    return pcs_dict_string(dict, pcs_dict_thread(dict, pcs_dict_thread(dict, id)->parent)->comm);
}

TEST(answers_follow_renaming_epochs_and_new_recordings)
{
    load_library(0x10000);
    fork_process(11, 10, 0);
    assert_string_equal(parent_name(11), "");
    comm(10, "shell", 0);
    for (int epoch = 0; epoch < 2; epoch++) {
        assert_string_equal(parent_name(11), "shell");
        assert_string_equal(path_of(frame_at(11, 0x11000, 0).module), "/lib/a.so");
        assert_string_equal(path_of(region_at(11, 0x13000).module), "/lib/a.so");
        pcs_dict_clear(dict);
        pcs_dict_add_module(dict, &(struct pcs_module){.path = pcs_dict_add_string(dict, "x")});
    }
    pcs_resolver_apply(resolver, &(struct pcs_record){.type = PCS_RECORD_BEGIN});
    assert_int_equal(frame_at(11, 0x11000, 0).module, 0);
}

TEST(naming_and_sampling_a_deep_chain_takes_linear_work)
{
    enum {
        DEEP = 100000
    };
    for (uint32_t pid = 2; pid <= DEEP; pid++)
        fork_process(pid, pid - 1, PCS_TASK_SYNTHESIZED);
    for (uint32_t pid = 1; pid <= DEEP; pid++) {
        comm(pid, "link", 0);
        assert_int_equal(pcs_resolver_thread(resolver, pid, pid), pid);
    }
    pcs_dict_clear(dict);
    assert_int_equal(pcs_resolver_thread(resolver, DEEP, DEEP), DEEP);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(CASE(a_forked_child_shares_only_what_the_kernel_shares),
          CASE(shared_memory_is_known_by_its_offset),
          CASE(exec_and_a_synthesized_fork_start_with_nothing_and_a_rescan_keeps_all),
          CASE(data_and_bss_are_anchored_to_their_own_copy_of_a_binary),
          CASE(processes_share_frames_and_addresses_come_back),
          CASE(other_code_has_modules_of_its_own),
          CASE(answers_follow_renaming_epochs_and_new_recordings),
          CASE(naming_and_sampling_a_deep_chain_takes_linear_work))

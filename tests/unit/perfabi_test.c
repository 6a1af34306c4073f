/* Kernel records, laid out here word by word from the kernel's documentation. */
#include <sys/mman.h>

#include "perfabi/names.h"
#include "perfabi/record.h"
#include "perfabi/tracepoint.h"
#include "support/unit.h"

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static const struct perf_event_attr everything = {
    .sample_type = (PERF_SAMPLE_CODE_PAGE_SIZE - 1) & ~(uint64_t)PERF_SAMPLE_AUX,
    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
    .sample_regs_user = 1 << 3 | 1 << 8,
    .sample_regs_intr = 1,
    .sample_id_all = true,
};

// clang-format off
static const uint64_t full_sample[] = {
    PERF_RECORD_SAMPLE,
    7, 0x401000, PAIR(10, 11), 500, 0x5000, 7, 8, 3, 999, /* identifier to period */
    100, 200, 7,                                          /* counter */
    2, PERF_CONTEXT_USER, 0x401000,                       /* callchain */
    PAIR(4, 42),                                          /* raw */
    1, 0x10, 0x20, 1 | 9 << 4 | PERF_BR_CALL << 20,       /* branches */
    PERF_SAMPLE_REGS_ABI_64, 33, 88,                      /* user registers */
    16, 1, 2, 8,                                          /* stack */
    30, 0x142, 0,                                         /* weight, source, transaction */
    PERF_SAMPLE_REGS_ABI_NONE,                            /* interrupt registers */
    0x9000, 55,                                           /* physical address, cgroup */
};

static const uint64_t mapping[] = {
    PAIR(PERF_RECORD_MMAP2, 1 << 14), PAIR(10, 11), 0x1000, 0x2000, 0x3000,
    PAIR(2, 0xbbaa), 0, 0, PAIR(PROT_EXEC, MAP_SHARED), '/' | 'x' << 8,
    PAIR(12, 13), 500, 7, 8, 3, 7,                        /* the trailer */
};
// clang-format on

TEST(every_field_of_a_sample)
{
    struct pcs_perf_record record;
    assert_true(pcs_perf_decode(&everything, full_sample, sizeof full_sample, &record));
    const struct pcs_perf_sample *sample = &record.sample;
    struct pcs_perf_branch branch = pcs_perf_branch(sample->branches, 0);
    uint64_t reg;
    assert_false(pcs_perf_reg(&sample->user_regs, 4, &reg));
    assert_false(pcs_perf_reg(&sample->interrupt_regs, 0, &reg));
    assert_true(pcs_perf_reg(&sample->user_regs, 8, &reg));
    const uint64_t pairs[][2] = {
        {record.id, 7},
        {record.pid, 10},
        {record.tid, 11},
        {record.time, 500},
        {record.cpu, 3},
        {sample->ip, 0x401000},
        {sample->addr, 0x5000},
        {sample->period, 999},
        {pcs_perf_counter(sample->counters, 0).value, 100},
        {pcs_perf_counter(sample->counters, 0).id, 7},
        {pcs_perf_word(sample->callchain, 1), 0x401000},
        {sample->raw[0], 42},
        {branch.to, 0x20},
        {branch.mispredicted, true},
        {branch.cycles, 9},
        {branch.type, PERF_BR_CALL},
        {reg, 88},
        {sample->stack_size, 8},
        {sample->stack_filled, false},
        {sample->weight, 30},
        {sample->data_src, 0x142},
        {sample->phys_addr, 0x9000},
        {sample->cgroup, 55},
        {pcs_perf_peek_time(&everything, full_sample, sizeof full_sample), 500},
    };
    for (size_t i = 0; i < PCS_COUNT(pairs); i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
}

TEST(a_short_sample_is_refused_and_an_unaligned_one_is_not)
{
    struct pcs_perf_record record;
    for (size_t size = 0; size <= sizeof full_sample; size++) {
        uint8_t *bytes = pcs_alloc(size + 1, 1);
        memcpy(bytes + 1, full_sample, size);
        assert_int_equal(pcs_perf_decode(&everything, bytes + 1, size, &record),
                         size == sizeof full_sample);
        free(bytes);
    }
    const uint64_t overflowing[] = {PERF_RECORD_SAMPLE, UINT64_C(1) << 61};
    const struct perf_event_attr chain = {.sample_type = PERF_SAMPLE_CALLCHAIN};
    assert_false(pcs_perf_decode(&chain, overflowing, sizeof overflowing, &record));
}

TEST(nothing_is_read_behind_registers_of_an_unknown_abi)
{
    const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_WEIGHT,
        .sample_regs_user = 1,
    };
    const uint64_t words[] = {PERF_RECORD_SAMPLE, 0x401000, 6, 33, 1, 2, 3};
    struct pcs_perf_record record;
    assert_true(pcs_perf_decode(&attr, words, sizeof words, &record));
    assert_int_equal(record.sample.ip, 0x401000);
    assert_false(record.sample.fields & PERF_SAMPLE_WEIGHT);
}

TEST(a_mapping_with_a_build_id_and_a_trailer)
{
    struct pcs_perf_record record;
    assert_true(pcs_perf_decode(&everything, mapping, sizeof mapping, &record));
    assert_string_equal(record.mmap.path, "/x");
    assert_int_equal(record.mmap.build_id_size, 2);
    assert_memory_equal(record.mmap.build_id, "\xaa\xbb", 2);
    assert_true(record.pid == 10 && record.time == 500 && record.cpu == 3 && !record.mmap.inode);
    assert_int_equal(pcs_perf_peek_time(&everything, mapping, sizeof mapping), 500);

    struct perf_event_attr plain_id = everything;
    plain_id.sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
    assert_int_equal(pcs_perf_peek_id(&plain_id, mapping, sizeof mapping - 8), 7);

    assert_true(pcs_perf_decode(&everything, mapping, sizeof mapping - 6 * 8, &record));
    assert_int_equal(record.time, 0);
}

TEST(tracepoint_fields_are_found_by_their_whole_name)
{
    const char *format = "name: x\nID: 316\nformat:\n"
                         "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
                         "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
                         "\tfield:pid_t pid;\toffset:24;\tsize:4;\tsigned:1;\n";
    const uint8_t raw[28] = {[24] = 5};
    uint64_t value;
    assert_true(pcs_tracepoint_id(format, &value) && value == 316);
    struct pcs_tracepoint_field pid = pcs_tracepoint_field(format, "pid");
    assert_true(pcs_tracepoint_read(pid, raw, sizeof raw, &value) && value == 5);
    assert_false(pcs_tracepoint_read(pid, raw, sizeof raw - 1, &value));
    assert_int_equal(pcs_tracepoint_field(format, "comm").size, 16);
    assert_int_equal(pcs_tracepoint_field(format, "id").size, 0);
}

TEST(every_generic_name_reads_back)
{
    struct pcs_generic_event event, found;
    for (size_t i = 0; pcs_generic_event_at(i, &event); i++) {
        struct pcs_buffer name = {0};
        assert_true(pcs_generic_event_name(event, &name));
        assert_true(pcs_generic_event_named(pcs_buffer_text(&name), &found));
        assert_true(found.type == event.type && found.config == event.config);
        pcs_buffer_free(&name);
    }
    assert_false(pcs_generic_event_named("LLC-loads-", &found));
}

RUN_TESTS(cmocka_unit_test(every_field_of_a_sample),
          cmocka_unit_test(a_short_sample_is_refused_and_an_unaligned_one_is_not),
          cmocka_unit_test(nothing_is_read_behind_registers_of_an_unknown_abi),
          cmocka_unit_test(a_mapping_with_a_build_id_and_a_trailer),
          cmocka_unit_test(tracepoint_fields_are_found_by_their_whole_name),
          cmocka_unit_test(every_generic_name_reads_back))

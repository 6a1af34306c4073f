#include <string.h>

#include "perfabi/order.h"
#include "support/unit.h"

/* Takes what is ready, and writes the tags as letters. */
static const char *take(struct pcs_order *order, char *tags)
{
    char *at = tags;
    for (struct pcs_order_item item; pcs_order_next(order, &item);)
        *at++ = (char)item.tag;
    *at = 0;
    return tags;
}

static void add(struct pcs_order *order, uint64_t time, uint32_t tag)
{
    pcs_order_add(order, time, tag, &time, sizeof time);
}

TEST(a_round_releases_up_to_the_round_before)
{
    char tags[16];
    struct pcs_order *order = pcs_order_new(1 << 20);
    add(order, 10, 'a');
    add(order, 30, 'd');
    add(order, 20, 'b');
    pcs_order_end_round(order);
    assert_string_equal(take(order, tags), "");
    add(order, 20, 'c');
    add(order, 40, 'f');
    pcs_order_end_round(order);
    assert_string_equal(take(order, tags), "abcd");
    pcs_order_add_borrowed(order, 5, 'e', "late", 5);
    assert_string_equal(take(order, tags), "e");
    pcs_order_release(order, UINT64_MAX);
    assert_string_equal(take(order, tags), "f");
    add(order, 50, 'g'); /* left for pcs_order_free */
    pcs_order_free(order);
}

TEST(with_no_rounds_it_sorts_stably_within_its_budget)
{
    enum {
        COUNT = 200000,
        BUDGET = 1 << 20,
        SIZE = 64
    };
    struct pcs_order *order = pcs_order_new(BUDGET);
    uint64_t seed = 1, clocks[4] = {0}, bytes[SIZE / 8] = {0};
    struct pcs_order_item item, last = {0};
    uint32_t taken = 0;
    for (uint32_t added = 1; added <= COUNT; added++) {
        uint64_t *clock = &clocks[added / 50 % 4];
        *clock += random_below(&seed, 3);
        bytes[0] = bytes[7] = added;
        pcs_order_add(order, *clock, added, bytes, SIZE);
        if (added == COUNT)
            pcs_order_release(order, UINT64_MAX);
        for (; pcs_order_next(order, &item); last = item, taken++) {
            assert_true(item.time > last.time || (item.time == last.time && item.tag > last.tag));
            bytes[0] = bytes[7] = item.tag;
            assert_memory_equal(item.bytes, bytes, SIZE);
        }
        assert_true(added - taken <= BUDGET / SIZE);
    }
    assert_int_equal(taken, COUNT);
    pcs_order_free(order);
}

TEST(records_from_the_far_future_do_not_pile_up)
{
    static const char bytes[1000];
    struct pcs_order *order = pcs_order_new(1 << 20);
    size_t held = 0;
    for (uint64_t time = 1; time < 50000; time++) {
        pcs_order_add(order, time % 200 ? time : UINT64_MAX, 0, bytes, sizeof bytes);
        held++;
        pcs_order_release(order, time);
        for (struct pcs_order_item item; pcs_order_next(order, &item);)
            held--;
        assert_true(held < 10); /* each keeps a whole chunk in memory */
    }
    pcs_order_free(order);
}

TEST(a_source_that_is_in_order_needs_less_than_the_budget)
{
    struct pcs_order *order = pcs_order_new(1 << 30);
    struct pcs_order_item item;
    uint64_t time = 1;
    for (; !pcs_order_next(order, &item); time++) {
        assert_true(time < 200000);
        add(order, time, 0);
    }
    assert_int_equal(item.time, 1);
    add(order, time - 2, 0);
    assert_false(pcs_order_next(order, &item));
    pcs_order_free(order);
}

RUN_TESTS(cmocka_unit_test(a_source_that_is_in_order_needs_less_than_the_budget),
          cmocka_unit_test(a_round_releases_up_to_the_round_before),
          cmocka_unit_test(with_no_rounds_it_sorts_stably_within_its_budget),
          cmocka_unit_test(records_from_the_far_future_do_not_pile_up))

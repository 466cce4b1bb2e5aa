#include "example.h"

#include <stdio.h>

#include "snapshot/advice.h"

TestSuite(advice, .init = example_start);

static SnapshotSite *busy_site(uint64_t allocations, uint64_t smallest, uint64_t largest) {
    char stack[sizeof "work4294967295|main"];
    snprintf(stack, sizeof stack, "work%u|main", (unsigned)example.sites.count);
    uint32_t index = example_site(stack);
    SnapshotSite *site = &example.sites.rows[index];
    site->allocations = allocations;
    site->smallest = smallest;
    site->largest = largest;
    return site;
}

static size_t find(Advice advice[ADVICE_LIMIT]) {
    Headlines headlines;
    cr_assert(headlines_open(&headlines, &example, &example_arena));
    return advice_find(&headlines, advice);
}

static const char *all_advice(void) {
    Buffer out = example_buffer();
    Advice advice[ADVICE_LIMIT];
    for (size_t i = 0, count = find(advice); i < count; i++) {
        advice_append(&out, &advice[i]);
        buffer_append_text(&out, "\n");
    }
    return out.bytes;
}

Test(advice, comes_best_first_with_its_saving) {
    SnapshotSite *grown = busy_site(50001, 1, 50000);
    grown->grows = 50000;
    grown->grown_blocks = 1;
    grown->copied = 102400;
    busy_site(2000000, 24, 24)->temporary = 2000000;
    example_blocks("node|main", LEAK_REACHABLE, 900000 * 24, 900000);
    cr_assert_str_eq(
        all_advice(),
        "2,000,000 temporaries of 24 bytes: reuse one (saves 1,999,999 allocations and frees)\n"
        "900,000 live blocks of 24 bytes each: pool them (saves the 6.9 MiB that glibc would spend "
        "on headers and rounding)\n"
        "grown 50,000 times to 48.8 KiB: reserve it (saves 50,000 calls and 100 KiB of copying)\n");
}

Test(advice, is_withheld_where_it_would_not_help) {
    busy_site(500, 24, 24)->temporary = 500;
    busy_site(1000000, 24, 24)->temporary = 2000;
    example_blocks("leak|main", LEAK_LOST, 900000 * 24, 900000);
    cr_assert_str_eq(all_advice(), "");
}

Test(advice, does_not_pool_the_items_of_a_pool) {
    uint32_t told = example_blocks("told|main", LEAK_REACHABLE, 9000 * 24, 9000);
    uint32_t annotated = example_blocks("annotated|main", LEAK_REACHABLE, 9000 * 24, 9000);
    example.sites.rows[told].call = CALL_ITEM_ADD;
    example.sites.rows[annotated].call = CALL_CLIENT_REQUEST;
    cr_assert_str_eq(all_advice(), "");
}

Test(advice, keeps_the_best_few) {
    for (uint64_t calls = 2001; calls <= 9001; calls += 1000) {
        busy_site(calls, 8, 8)->temporary = calls;
    }
    Advice advice[ADVICE_LIMIT];
    cr_assert_eq(find(advice), ADVICE_LIMIT);
    cr_assert(advice[0].calls_saved == 9000 && advice[ADVICE_LIMIT - 1].calls_saved == 5000);
}

Test(advice, sees_containers_double_by_their_counts_or_by_their_names) {
    busy_site(11000, 4, 4096)->allocated = 1000 * 8188;
    EXPECT_HAS(all_advice(), "reserve its size (saves about 10,000 calls");

    SnapshotSite *uneven = &example.sites.rows[1];
    uneven->allocated -= 5000;
    cr_assert_str_eq(all_advice(), "");

    uint32_t named = example_site("std::vector<int>::_M_realloc_append|fill|main");
    SnapshotSite *site = &example.sites.rows[named];
    *site = (SnapshotSite){.first_frame = site->first_frame,
                           .frame_count = site->frame_count,
                           .allocations = 11000,
                           .allocated = 8000000,
                           .smallest = 4,
                           .largest = 4096};
    EXPECT_HAS(all_advice(), "reserve its size (saves about 9,900 calls");
}

Test(advice, adds_up_the_stacks_of_one_headline) {
    for (size_t i = 0; i < 100; i++) {
        example_blocks("node|main", LEAK_REACHABLE, 20 * 24, 20);
    }
    EXPECT_HAS(all_advice(), "2,000 live blocks of 24 bytes each: pool them");
}

#include "cli/formats/growth.h"

#include "render.h"

TestSuite(growth, .init = example_start);

static uint32_t add(uint64_t id, uint64_t bytes, uint64_t blocks) {
    uint32_t site = example_blocks("main", LEAK_REACHABLE, bytes, blocks);
    example.sites.rows[site].id = id;
    return site;
}

Test(growth, matches_by_id_and_ranks_by_bytes_then_blocks) {
    uint32_t gone = add(1, 500, 5);
    uint32_t steady = add(2, 9000, 1);
    uint32_t grown = add(UINT64_MAX, 100, 1);
    const Snapshot *before = example_set_aside();
    add(UINT64_MAX, 400, 2);
    add(4, 300, 30);
    add(2, 9000, 1);
    example_site("only_the_stack_of_an_error");

    Growth growth;
    cr_assert(growth_compare(&growth, &example_arena, before, &example, MEASURE_LIVE));
    const SiteGrowth expected[] = {{0, 2, 300, 30, 300},
                                   {grown, 1, 300, 1, 300},
                                   {steady, 3, 0, 0, 0},
                                   {gone, 0, -500, -5, -500}};
    cr_assert_eq(growth.count, COUNT_OF(expected));
    cr_expect_arr_eq(growth.sites, expected, sizeof expected);
    cr_expect_eq(growth_of_measure(&growth.sites[3], before, &example, MEASURE_CALLS), -5);
}

Test(growth, adds_up_to_the_change_of_the_whole_even_if_ids_repeat) {
    uint64_t seed = 1;
    const Snapshot *before = NULL;
    for (int i = 0; i < 400; i++) {
        before = i == 150 ? example_set_aside() : before;
        seed = seed * 6364136223846793005U + 1;
        add(seed >> 58, (seed >> 20) % 1000 + 10, (seed >> 40) % 9 + 1);
    }
    Growth growth;
    cr_assert(growth_compare(&growth, &example_arena, before, &example, MEASURE_LIVE));
    int64_t bytes = 0;
    for (size_t i = 0; i < growth.count; i++) {
        bytes += growth.sites[i].bytes;
        cr_expect(i == 0 || growth.sites[i].bytes <= growth.sites[i - 1].bytes);
    }
    cr_expect_eq(bytes, (int64_t)(example.process.live.bytes - before->process.live.bytes));
}

#include "base/numbers.h"
#include "render.h"

TestSuite(massif, .init = example_start);

#define ROOT "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n"

Test(massif, joins_stacks_that_start_alike_and_sums_up_the_small) {
    uint32_t first = example_blocks("inner;shared|small", LEAK_LOST, 3000, 1);
    uint32_t second =
        example_blocks("replaced|lambda#1|libc:__libc_start_main", LEAK_LOST, 7000, 1);
    example_blocks("tiny", LEAK_LOST, 5, 1);
    example.stacks.rows[example.sites.rows[second].first_frame] =
        example.stacks.rows[example.sites.rows[first].first_frame];
    const char *text = render(format_massif, example_input());
    EXPECT_HAS(text, "mem_heap_B=10005\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=peak\n"
                     "n2: 10005 " ROOT " n1: 10000 0x1001: inner (app.c:7)\n"
                     "  n2: 10000 0x1001: shared (app.c:7)\n"
                     "   n0: 7000 0x1004: lambda\\x231 (app.c:7)\n"
                     "   n0: 3000 0x1002: small (app.c:7)\n"
                     " n0: 5 in other places\n#");
}

Test(massif, puts_the_peak_in_its_place_in_time) {
    example_fill();
    example.process.peak_time = 1500 * MILLISECOND;
    const char *text = render(format_massif, example_input());
    const char *order[] = {"time=0\n",       "time=1000\n", "time=1500\n",
                           "heap_tree=peak", "time=2000\n", "time=10000\n"};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        text = strstr(text, order[i]);
        cr_assert_not_null(text, "%s", order[i]);
    }
}

Test(massif, no_branch_exceeds_the_total) {
    example_blocks("main", LEAK_LOST, 100, 1);
    example.process.peak = 60;
    const char *text = render(format_massif, example_input());
    EXPECT_LACKS(text, "mem_heap_B=60\n");
    EXPECT_HAS(text, "heap_tree=peak\nn1: 100 ");
}

Test(massif, groups_by_mark) {
    example_blocks("plain", LEAK_LOST, 10, 1);
    uint32_t marked = example_blocks("marked", LEAK_LOST, 30, 1);
    example.sites.rows[marked].mark = snapshot_save_text(&example, "[A/b]");
    FormatInput input = example_input();
    input.group_by_mark = true;
    const char *text = render(format_massif, input);
    EXPECT_HAS(text, "n2: 40 " ROOT " n1: 30 [A/b]\n  n0: 30 0x1002: marked (app.c:7)\n"
                     " n1: 10 [no mark]\n");
}

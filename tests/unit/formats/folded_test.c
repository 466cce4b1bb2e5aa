#include "render.h"

TestSuite(folded, .init = example_start);

Test(folded, lists_each_stack_from_main_to_the_allocator) {
    example_fill();
    cr_expect_str_eq(render(format_folded, example_input()),
                     "main;load;parse;strdup;malloc 40\n"
                     "main;make_table;malloc 8388608\n"
                     "main;add_entry;xmalloc;malloc 240000\n");
}

Test(folded, counts_the_measure_asked_for_and_groups_by_mark) {
    example_fill();
    FormatInput input = {.snapshot = &example, .measure = MEASURE_LOST, .group_by_mark = true};
    cr_expect_str_eq(render(format_folded, input),
                     "[Config/load];main;load;parse;strdup;malloc 40\n");
    input.measure = MEASURE_CALLS;
    EXPECT_HAS(render(format_folded, input), "[no mark];main;add_entry;xmalloc;malloc 10000\n");
}

Test(folded, shows_cut_unnamed_and_absent_frames) {
    uint32_t cut = example_blocks("0x1f|walk", LEAK_LOST, 2, 1);
    example.sites.rows[cut].is_cut = true;
    example_blocks("", LEAK_LOST, 1, 1);
    cr_expect_str_eq(render(format_folded, example_input()),
                     "[deeper frames];walk;app+0x1f;malloc 2\nmalloc 1\n");
}

Test(folded, a_name_cannot_add_a_frame_or_a_line) {
    example_blocks("name", LEAK_LOST, 1, 1);
    example.symbols.rows[0].name = snapshot_save_text(&example, "<[u8; 4]>\nfake 9");
    cr_expect_str_eq(render(format_folded, example_input()), "<[u8\\x3b 4]>\\x0afake 9;malloc 1\n");
}

Test(folded, a_difference_shows_what_grew) {
    example_blocks("grows", LEAK_REACHABLE, 10, 1);
    example_blocks("shrinks", LEAK_REACHABLE, 90, 1);
    FormatInput input = example_input();
    input.before = example_set_aside();
    example_blocks("grows", LEAK_REACHABLE, 25, 1);
    example_blocks("shrinks", LEAK_REACHABLE, 5, 1);
    cr_expect_str_eq(render(format_folded, input), "grows;malloc 15\n");
}

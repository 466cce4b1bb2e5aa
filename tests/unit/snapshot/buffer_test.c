#include "example.h"

#include "base/numbers.h"
#include "snapshot/figures.h"

Test(buffer, formatting_grows_it_without_loss) {
    Buffer buffer = example_buffer();
    for (int i = 0; i < 3000; i++) {
        buffer_format(&buffer, "%06d,", i);
    }
    buffer_format(&buffer, "%100000s", "end");
    cr_assert_eq(buffer.size, 3000 * 7 + 100000);
    cr_assert_eq(strlen(buffer.bytes), buffer.size);
    EXPECT_HAS(buffer.bytes, "000584,000585,000586,");
}

Test(buffer, takes_nothing_more_once_memory_has_run_out) {
    Buffer buffer = example_buffer();
    buffer_append_text(&buffer, "kept");
    buffer_repeat(&buffer, 'x', SIZE_MAX);
    buffer_format(&buffer, "%d", 1);
    cr_assert_str_eq(buffer.bytes, "kept");
    cr_assert(example_arena.exhausted);
}

Test(buffer, escapes_what_is_not_printable_text) {
    static const char *const cases[][2] = {
        {"a b\n\033\177", "a b\\x0a\\x1b\\x7f"},
        {"\u00e9\u20ac\U0001F600", "\u00e9\u20ac\U0001F600"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   // a C1 control
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          // a line separator
        {"\xe0\x80\xaf", "\\xe0\\x80\\xaf"},          // overlong
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          // a surrogate
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, // past Unicode
        {"\xe2\x82", "\\xe2\\x82"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer buffer = example_buffer();
        buffer_append_escaped(&buffer, cases[i][0]);
        cr_expect_str_eq(buffer.bytes, cases[i][1]);
    }
}

Test(buffer, shortens_between_characters) {
    Buffer buffer = example_buffer();
    buffer_append_shortened(&buffer, "a\u20acbc", 2);
    cr_assert_str_eq(buffer.bytes, "a\u20ac...");
}

#define EXPECT_FIGURE(figure, expected)                                                            \
    do {                                                                                           \
        Figure made = figure;                                                                      \
        cr_expect_str_eq(made.text, expected);                                                     \
    } while (0)

Test(figures, read_well_at_their_edges) {
    EXPECT_FIGURE(figure_count(0), "0");
    EXPECT_FIGURE(figure_count(UINT64_MAX - 1), "18,446,744,073,709,551,614");
    EXPECT_FIGURE(figure_size(1023), "1,023 B");
    EXPECT_FIGURE(figure_size(50000), "48.8 KiB");
    EXPECT_FIGURE(figure_size(100 * MIB - 1), "100 MiB");
    EXPECT_FIGURE(figure_size(UINT64_MAX - 1), "16,384 PiB");
    EXPECT_FIGURE(figure_size(UNMEASURED), "unmeasured");
    EXPECT_FIGURE(figure_amount((Amount){1, 1}), "1 byte in 1 block");
    EXPECT_FIGURE(figure_time(1500 * MICROSECOND), "1.5 ms");
    EXPECT_FIGURE(figure_time(7500 * SECOND), "2 h 05 min");
}

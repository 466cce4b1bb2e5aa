// What holds for several formats.
#include <errno.h>
#include <stdlib.h>

#include "render.h"

TestSuite(formats, .init = example_start);

Test(formats, a_full_disk_is_reported) {
    Format *formats[] = {format_json, format_html, format_pprof, format_massif, format_folded};
    example_fill();
    FormatInput input = example_input();
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        FILE *full = fopen("/dev/full", "w");
        if (full == NULL) {
            abort();
        }
        setvbuf(full, NULL, _IONBF, 0);
        cr_expect_not(formats[i](full, &input));
        cr_expect_eq(errno, ENOSPC);
        fclose(full);
    }
}

Test(formats, a_profile_of_what_was_not_measured_is_refused) {
    example.process.scan = SCAN_NONE;
    FormatInput input = {.snapshot = &example, .measure = MEASURE_LOST};
    cr_expect_str_eq(format_refusal(format_folded, &input), "there was no leak scan");
    cr_expect_str_eq(format_refusal(format_pprof, &input), "there was no leak scan");
    cr_expect_null(format_refusal(format_html, &input));

    input.before = example_set_aside();
    cr_expect_str_eq(format_refusal(format_pprof, &input), "there was no leak scan");
    input.measure = MEASURE_LIVE;
    cr_expect_null(format_refusal(format_pprof, &input));
    cr_expect_not_null(format_refusal(format_massif, &input));
}

Test(formats, the_host_puts_no_markup_in_a_page) {
    example_blocks("</script><!--<script>|main", LEAK_LOST, 8, 1);
    const char *page = render(format_html, example_input());
    const char *data = strstr(page, "<script id=\"data\"");
    cr_assert_not_null(data);
    cr_expect_str_eq(strchr(data + 1, '<'), "</script>\n</html>\n");
    EXPECT_HAS(data, "\\u003c/script>\\u003c!--\\u003cscript>");
}

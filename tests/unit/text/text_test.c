#include "snapshot/example.h"

#include <pthread.h>
#include <stdio.h>

#include "base/numbers.h"

TestSuite(text, .init = example_start);

static const TextStyle PLAIN = {0};

static void expect_in_order(const char *text, const char *const parts[]) {
    for (const char *at = text; *parts != NULL; parts++) {
        at = strstr(at, *parts);
        cr_assert_not_null(at, "\"%s\" is missing or out of order in:\n%s", *parts, text);
    }
}
#define EXPECT_IN_ORDER(text, ...) expect_in_order(text, (const char *const[]){__VA_ARGS__, NULL})

Test(text, a_section_leads_with_what_matters) {
    example_fill();
    const char *text = example_text(PLAIN);
    EXPECT_IN_ORDER(text, "== app, pid 412, parent 400: exited with 0", "command: ./app input.txt",
                    "verdict: 40 bytes lost in 1 block, 1 error", "note: An example.",
                    "\nerror: overflow size=24 offset=24 extent=1 count=1", "\nLost",
                    "mark [Config/load]", "\nStill growing", "from add_entry",
                    "held by the global cache+7", "from make_table", "from this site",
                    "\nStill reachable", "8.0 MiB in 1 block", "leak:old (app.supp:3)",
                    "\nStatistics", "(sampled)", "\nThreads", "\nTimeline", "50%",
                    "nodes (destroyed)", "Puddle's fragmentation", "\nAdvice", "pool them",
                    "\nmodules:\n  app build_id=0123abcd path=/opt/app\n",
                    "  libc.so.6 build_id=none path=/lib/libc.so.6\n",
                    "hash: lookups=8107 first_probe=8107 longest=1\nsummary: pid=412 program=app ");
    EXPECT_HAS(text, "    #0 strdup (libc.so.6+0x1001)\n"
                     "    #1 parse src/app.c:7 (app+0x1002) [inlined]\n"
                     "    #1 load src/app.c:7 (app+0x1002)\n"
                     "    #2 main src/app.c:7 (app+0x1003)\n\n");
    EXPECT_LACKS(text, "\033");
    EXPECT_HAS(example_text((TextStyle){.colour = true}), "\033[1;31merror: overflow\033[0m");
}

Test(text, the_summary_line_is_exact) {
    example_blocks("f", LEAK_LOST, 40, 1);
    example_blocks("g", LEAK_REACHABLE, 172, 3);
    example.process.frees = 7;
    cr_assert_str_eq(strstr(example_text(PLAIN), "summary:"),
                     "summary: pid=412 program=app lost=40/1 indirect=0/0 possible=0/0 "
                     "reachable=172/3 errors=0 allocations=4 frees=7 allocated=212 peak=212 "
                     "mapped=0/0\n");
}

Test(text, what_was_not_measured_is_never_zero_or_clean) {
    example_blocks("f", LEAK_LOST, 40, 1);
    example.process.scan = SCAN_PARTIAL;
    EXPECT_IN_ORDER(example_text(PLAIN), "(partial scan)", "summary:", " scan=partial");

    example.process.scan = SCAN_NONE;
    example.process.ending = ENDING_UNFINISHED;
    EXPECT_IN_ORDER(example_text(PLAIN), "unfinished", "verdict: leaks not measured",
                    "Live when the process died: 40 bytes",
                    "lost=unmeasured indirect=unmeasured possible=unmeasured reachable=unmeasured");
    EXPECT_LACKS(example_text(PLAIN), "\nLost");

    example.process.unmeasured_reason = snapshot_save_text(&example, "it has its own malloc");
    example.process.mappings_known = 0;
    const char *text = example_text((TextStyle){.brief = true});
    EXPECT_IN_ORDER(text, "not measured: it has its own malloc", "errors=unmeasured", "peak=unm");
    EXPECT_LACKS(example_text(PLAIN), "=0");
    EXPECT_LACKS(example_text(PLAIN), "Statistics");
}

Test(text, the_hosts_text_cannot_forge_a_line) {
    example_fill();
    for (size_t i = 1; i < example.text.count; i++) {
        if (example.text.rows[i - 1] == '\0') {
            example.text.rows[i] = '\033';
        }
    }
    example.process.program = snapshot_save_text(&example, "a b\nerror: x");
    const char *text = example_text((TextStyle){.group_by_mark = true});
    EXPECT_LACKS(text, "\033");
    EXPECT_LACKS(text, "\nerror: x");
    EXPECT_HAS(text, " program=a\\x20b\\x0aerror:\\x20x lost=");
}

Test(text, long_lists_keep_the_largest_and_total_the_rest) {
    for (uint64_t i = 0; i < 1000; i++) {
        char stack[sizeof "f1000|main"];
        snprintf(stack, sizeof stack, "f%u|main", (unsigned)i);
        example_blocks(stack, LEAK_LOST, i * 7 % 1000, 1); // each size once, 0 too
    }
    const char *text = example_text((TextStyle){.site_limit = 3});
    EXPECT_IN_ORDER(text, "999 bytes in 1", "998 bytes in 1", "997 bytes in 1",
                    "... and 485 KiB in 997 blocks from 997 more sites");
    cr_assert_lt(strlen(example_text(PLAIN)), 8 * KIB);
    EXPECT_HAS(example_text((TextStyle){.site_limit = SIZE_MAX}), "\n  0 bytes in 1 block from f");
}

Test(text, sites_are_summed_by_headline_before_they_are_ranked) {
    example_blocks("other|main", LEAK_REACHABLE, 500, 1);
    for (size_t i = 0; i < 100; i++) {
        example_blocks(i < 70 ? "strdup|load|start|main" : "xmalloc|load|reload|main",
                       LEAK_REACHABLE, 20, 1);
    }
    EXPECT_IN_ORDER(
        example_text(PLAIN), "2,000 bytes in 100 blocks from load app.c:7 (100 stacks)\n",
        "1,400 bytes called from start app.c:7\n", "stack 1 of 100: 20 bytes", "from other",
        "Held at the peak", "80%  load app.c:7 (100 stacks)\n",
        "56%    from start app.c:7 (70 stacks)\n", "24%    from reload app.c:7 (30 stacks)\n",
        "20%  other app.c:7, from main app.c:7\n");
}

Test(text, a_short_stack_reaches_the_users_own_frames) {
    uint32_t site = example_blocks(
        "xmalloc|std::a|std::b|std::c|std::d|parse|p1|p2|p3|p4|p5|p6|p7|open|load|main|x|y",
        LEAK_LOST, 40, 1);
    *snapshot_add_modules(&example, 1) =
        (SnapshotModule){.path = snapshot_save_text(&example, "/usr/lib/libxml.so.2")};
    for (size_t depth = 0; depth < 14; depth++) {
        snapshot_frame(&example, &example.sites.rows[site], depth)->module = 3;
    }
    EXPECT_IN_ORDER(example_text((TextStyle){.findings_only = true}), "from parse", "#0 xmalloc",
                    "... 3 frames in libraries\n    #4 std::d", "#9 p4",
                    "... 3 frames in libraries\n    #13 open", "#14 load", "#15 main",
                    "... 2 more frames\n\n");
}

Test(text, whole_names_are_one_flag_away) {
    example_blocks("Map<Key<int> >::add(int)|main", LEAK_LOST, 40, 1);
    EXPECT_HAS(example_text(PLAIN), "#0 Map<...>::add(int) src/app.c:7");
    EXPECT_HAS(example_text((TextStyle){.full_names = true}),
               "#0 Map<Key<int> >::add(int) src/app.c:7");
}

Test(text, calls_inlined_within_the_standard_library_are_left_out) {
    uint32_t site = example_blocks("allocate;make_shared;login|main", LEAK_LOST, 40, 1);
    const SnapshotFrame *frame = snapshot_frame(&example, &example.sites.rows[site], 0);
    TextId header = snapshot_save_text(&example, "/usr/include/c++/12/memory");
    example.symbols.rows[frame->first_symbol].file = header;
    example.symbols.rows[frame->first_symbol + 1].file = header;
    EXPECT_IN_ORDER(example_text(PLAIN), ":\n    #0 make_shared ", "#0 login ");
}

Test(text, indirect_blocks_never_crowd_out_their_cause) {
    example_blocks("child|main", LEAK_INDIRECT, 5000, 50);
    uint32_t head = example_blocks("head|main", LEAK_LOST, 16, 1);
    example.sites.rows[head].leaks[LEAK_INDIRECT] = (Amount){32, 2};
    EXPECT_IN_ORDER(example_text((TextStyle){.site_limit = 1}),
                    "48 bytes (16 bytes direct) in 3 blocks from head", "Lost indirectly",
                    "from child");
}

Test(text, growth_needs_a_long_late_rise_and_live_blocks) {
    uint32_t index = example_blocks("f|main", LEAK_REACHABLE, 1000, 100);
    SnapshotSite *site = &example.sites.rows[index];
    site->rose_at = 10 * SECOND;
    site->rising_time = 3 * SECOND;
    site->gained = 600;
    EXPECT_IN_ORDER(example_text(PLAIN), "+600 bytes from f",
                    "growing since 7.0 s, by 200 B a second");
    site->at_peak = 100000;
    EXPECT_LACKS(example_text(PLAIN), "Still growing");
    site->at_peak = 1000;
    site->rose_at = 4 * SECOND;
    EXPECT_LACKS(example_text(PLAIN), "Still growing");
    site->rose_at = 10 * SECOND;
    site->rising_time = SECOND;
    EXPECT_LACKS(example_text(PLAIN), "Still growing");
    site->rose_at = site->rising_time = example.process.duration = 50 * MILLISECOND;
    EXPECT_LACKS(example_text(PLAIN), "Still growing");
}

Test(text, growth_in_version_1_needs_half_of_the_run) {
    uint32_t index = example_blocks("f|main", LEAK_REACHABLE, 1000, 100);
    example.sites.rows[index].rising_time = 8 * SECOND;
    EXPECT_HAS(example_text(PLAIN), "+1,000 bytes from f");
    example.sites.rows[index].rising_time = 4 * SECOND;
    EXPECT_LACKS(example_text(PLAIN), "Still growing");
}

Test(text, each_error_is_explained_with_the_option_that_catches_it) {
    static const struct {
        ErrorKind kind;
        int offset;
        unsigned extent;
        const char *sentence;
        const char *option;
    } cases[] = {
        {ERROR_OVERFLOW, 24, 1, "1 byte was overwritten just past the end of a block of 24 bytes",
         "guard=site/0000000000abc001:guard_align=8\n"},
        {ERROR_OVERFLOW, 30, 4, "4 bytes were overwritten 6 bytes past the end", "abc001\n"},
        {ERROR_UNDERFLOW, -4, 4, "just before the start", "abc001:guard_side=start\n"},
        {ERROR_WRITE_AFTER_FREE, 8, 2, "at offset 8 of a freed block of 24 bytes", "abc001\n"},
        {ERROR_DOUBLE_FREE, 0, 0, "free was given a block of 24 bytes that was already free", NULL},
        {ERROR_INVALID_FREE, 8, 0, "a pointer to offset 8 of a block of 24 bytes", NULL},
        {ERROR_MISMATCHED_FREE, 0, 0, "that came from malloc", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        example_start();
        SnapshotError *error = example_error(cases[i].kind, "make|main", "drop|main");
        error->offset = cases[i].offset;
        error->extent = cases[i].extent;
        error->freed_at = example_site("first_drop|main");
        error->neighbour_at = example_site("next_door|main");
        Buffer out = example_buffer();
        text_error(&out, &example, error, &PLAIN);
        cr_expect(strncmp(out.bytes, "error: ", 7) == 0);
        EXPECT_IN_ORDER(out.bytes, cases[i].sentence, "#0 drop", "#0 first_drop", "#0 make",
                        "suspect", "#0 next_door", cases[i].option ? cases[i].option : "",
                        "modules:\n  app ");
        cr_expect_eq(strstr(out.bytes, "guard=") != NULL, cases[i].option != NULL);
    }
}

Test(text, logged_errors_are_recapped_with_their_counts) {
    example_error(ERROR_DOUBLE_FREE, "make", "drop")->count = 1000;
    example.process.error_total = 1005;
    const char *text = example_text((TextStyle){.errors_logged = true});
    EXPECT_IN_ORDER(text, "double-free count=1000 at drop", "and 5 more errors");
    EXPECT_LACKS(text, "\nerror:");
}

Test(text, a_crash_shows_its_signal_and_stack) {
    example.process.ending = ENDING_SIGNAL;
    example.process.status = 11;
    example.process.crash_site = example_site("walk|0x44");
    example.sites.rows[example.process.crash_site].is_cut = true;
    EXPECT_IN_ORDER(example_text(PLAIN), "killed by SIGSEGV", "#0 walk", "    #1 (app+0x44)\n",
                    "cut here", "ending=signal");
}

Test(text, modules_with_one_base_name_are_told_apart) {
    example_blocks("f|libc:g", LEAK_LOST, 1, 1);
    example.modules.rows[2].path = snapshot_save_text(&example, "/else where/app");
    EXPECT_IN_ORDER(example_text(PLAIN), "#1 g (app~2+",
                    "app~2 build_id=none path=/else where/app");
}

Test(text, short_styles_leave_out_the_statistics) {
    example_fill();
    EXPECT_HAS(example_text((TextStyle){.brief = true}), "input.txt\nnote: An example.\nsummary: ");
    const char *text = example_text((TextStyle){.findings_only = true});
    EXPECT_IN_ORDER(text, "error: overflow", "from parse", "summary: ");
    EXPECT_LACKS(text, "Statistics");
    EXPECT_LACKS(text, "modules:");
}

Test(text, marks_group_sites) {
    for (uint64_t bytes = 100; bytes <= 300; bytes += 100) {
        uint32_t site = example_blocks("f", LEAK_LOST, bytes, 1);
        example.sites.rows[site].mark = snapshot_save_text(&example, bytes == 200 ? "" : "[A/b]");
    }
    EXPECT_IN_ORDER(example_text((TextStyle){.group_by_mark = true}), "By mark",
                    "2       400 B  [A/b]", "1       200 B  (no mark)");
}

Test(text, wants_just_the_frames_of_the_sites_that_could_be_shown) {
    example_fill();
    size_t shown_frames = example.frames.count;
    example_site("never_allocates|main");
    bool *wanted = arena_take(&example_arena, example.frames.count, sizeof(bool));
    text_want_frames(&example, &PLAIN, wanted);
    for (size_t frame = 1; frame < example.frames.count; frame++) {
        cr_expect_eq(wanted[frame], frame < shown_frames, "frame %zu", frame);
    }
}

static void *render(void *out) {
    text_section(out, &example, &PLAIN);
    return NULL;
}

Test(text, fits_the_smallest_thread_stack) {
    example_fill();
    Buffer out = example_buffer();
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    cr_assert_eq(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN), 0);
    cr_assert_eq(pthread_create(&thread, &attributes, render, &out), 0);
    pthread_join(thread, NULL);
    EXPECT_HAS(out.bytes, "summary:");
}

#include "snapshot/example.h"

#include <stdio.h>

#include "base/numbers.h"
#include "suppress/suppressions.h"

TestSuite(suppressions, .init = example_start);

static Suppressions set;
static Buffer complaints;

static void complain(const char *message, void *context) {
    buffer_format(context, "%s\n", message);
}

static bool load(const char *text) {
    set = (Suppressions){.arena = &example_arena};
    complaints = example_buffer();
    return suppressions_parse(&set, "app.supp", text, strlen(text), complain, &complaints);
}

static void apply(const char *text) {
    cr_assert(load(text), "%s", complaints.bytes);
    suppressions_apply(&set, &example);
}

#define LEAK_RULE(frames) "{\nname\nMemcheck:Leak\n" frames "\n}\n"

Test(suppressions, match_as_their_own_tools_do) {
    static const struct {
        bool hides;
        const char *rule;
    } cases[] = {
        {true, "leak:Config::pars"},
        {true, "leak:^main$"},
        {true, "leak:libc.so"},
        {true, "leak:src/*.c"},
        {true, "leak:^malloc$"},
        {true, "leak:app+0x2a0"},
        {true, "\xEF\xBB\xBF# note\r\n\r\n  Leak : load  # why\r\n"},
        {true, "race:x\rleak:load"},
        {false, "leak:app+0x2a"},
        {false, "leak:^parse"},
        {false, "leak:MAIN"},
        {false, "overflow:main"},
        {true, LEAK_RULE("fun:malloc")},
        {true, LEAK_RULE("...\nfun:malloc")},
        {true, LEAK_RULE("fun:malloc\n...\nfun:(below main)")},
        {true, LEAK_RULE("fun:malloc\nfun:strdup\nfun:_ZN6Config5parseEv\nfun:load\nobj:/opt/app")},
        {true, LEAK_RULE("fun:*alloc\nobj:*/libc.so.?\nfun:load\nfun:???\nfun:main")},
        {true, LEAK_RULE("obj:*/vgpreload_memcheck-amd64-linux.so\nfun:strdup@@GLIBC_2.2.5")},
        {true, LEAK_RULE("...\n...\nsrc:app.c:7\n...\nat:app+0x2a0\nfun:main\nfun:(below main)")},
        {true, LEAK_RULE("match-leak-kinds: possible, definite\n...\nfun:main\n...")},
        {true, "{\r\n a\r\n memcheck,Other:LEAK\r\n FUN:malloc \r\n}"},
        {false, LEAK_RULE("match-leak-kinds: possible,reachable\nfun:malloc")},
        {false, LEAK_RULE("fun:calloc")},
        {false, LEAK_RULE("fun:strdup")},
        {false, LEAK_RULE("fun:malloc\nfun:load")},
        {false, LEAK_RULE("...\nfun:loa")},
        {false, LEAK_RULE("...\nsrc:app.c:8")},
        {false, LEAK_RULE("...\nfun:main\nfun:load")},
        {false, "{\na\nHelgrind:Race\nfun:malloc\n}\n{\nb\nMemcheck:Param\nwrite(buf)\nfun:*\n}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        example_start();
        example_blocks("libc:__GI___strdup|Config::parse()=_ZN6Config5parseEv;load|0x2a0|main|"
                       "libc:0x27249|libc:__libc_start_main",
                       LEAK_LOST, 40, 1);
        apply(cases[i].rule);
        cr_expect_eq(verdict_has_findings(&example), !cases[i].hides, "%s", cases[i].rule);
    }
}

Test(suppressions, the_allocator_frame_is_the_sites_call) {
    uint32_t array = example_blocks("f", LEAK_LOST, 1, 1);
    uint32_t single = example_blocks("f", LEAK_LOST, 1, 1);
    example.sites.rows[array].call = CALL_NEW_ARRAY;
    example.sites.rows[single].call = CALL_NEW;
    apply(LEAK_RULE("fun:_Znwm\nfun:f"));
    cr_assert(example.sites.rows[single].is_hidden && !example.sites.rows[array].is_hidden);
}

Test(suppressions, a_cut_stack_matches_a_longer_rule_but_not_an_open_one) {
    uint32_t site = example_blocks("f|g", LEAK_LOST, 1, 1);
    apply(LEAK_RULE("fun:malloc\nfun:f\nfun:g\nfun:h"));
    example.sites.rows[site].is_cut = true;
    apply(LEAK_RULE("...\nfun:h") LEAK_RULE("fun:malloc\nfun:f\n...\nfun:h"));
    cr_assert(verdict_has_findings(&example));
    apply(LEAK_RULE("fun:malloc\nfun:f\nfun:g\nfun:h"));
    cr_assert_not(verdict_has_findings(&example));
}

Test(suppressions, tally_once_and_stop_at_their_limit) {
    uint32_t few = example_blocks("f|main", LEAK_LOST, 30, 3);
    uint32_t many = example_blocks("f|main", LEAK_LOST, 40, 4);
    example_blocks("f|main", LEAK_REACHABLE, 50, 5);
    cr_assert(load("leak:unused\nleak:^f$ limit=5\n"));
    for (int round = 0; round < 2; round++) {
        suppressions_apply(&set, &example);
        cr_assert(example.sites.rows[few].is_hidden && !example.sites.rows[many].is_hidden);
        cr_assert(example.rules.count == 1);
        const char *text = example_text((TextStyle){0});
        EXPECT_HAS(text, "30 B           3           0  leak:^f$ limit=5 (app.supp:2)\n");
        EXPECT_HAS(text, "lost=40/4 indirect=0/0 possible=0/0 reachable=50/5 ");
        EXPECT_HAS(text, " hidden=30/3");
    }
}

Test(suppressions, hide_errors_by_kind) {
    static const char *const rules[][2] = {
        {"overflow:make", "double-free:drop"},
        {"error:make", "error:twice"},
        {"{\na\nMemcheck:Addr1\nfun:make\n}", "{\na\nMemcheck:Free\nfun:free\nfun:drop\n}"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(rules); i++) {
        example_start();
        example_error(ERROR_OVERFLOW, "make|main", "drop|main");
        example_error(ERROR_DOUBLE_FREE, "build|main", "drop|twice");
        apply(rules[i / 2][i % 2]);
        cr_expect(example.errors.rows[i % 2].is_hidden, "%s", rules[i / 2][i % 2]);
        cr_expect(example.process.error_total == 1 && example.process.hidden_errors == 1);
    }
}

Test(suppressions, the_filter_keeps_my_stacks_and_those_it_cannot_judge) {
    example_blocks("libc:mine|main", LEAK_LOST, 1, 1);
    example_blocks("", LEAK_LOST, 2, 1);
    example_blocks("other|main", LEAK_LOST, 4, 1);
    example_error(ERROR_OVERFLOW, "libc:mine", "other");
    example_error(ERROR_OVERFLOW, "other", "other");
    set = (Suppressions){.arena = &example_arena, .only = "nothing+libc.so*"};
    suppressions_apply(&set, &example);
    cr_assert(example.process.leaks[LEAK_LOST].bytes == 3 && example.process.error_total == 1);
    cr_assert(example.notes.count == 0);

    set.only = "libc";
    suppressions_apply(&set, &example);
    EXPECT_HAS(example_text((TextStyle){0}), "note: No frame matches only=libc,");
}

Test(suppressions, a_bad_line_is_named_and_costs_only_its_rule) {
    static const char *const cases[][2] = {
        {"\n\nlaek:x\n", "app.supp:3: expected leak:PATTERN"},
        {"leak:\n", "app.supp:1: a pattern takes"},
        {"leak:x limit=many\n", "app.supp:1: a limit is"},
        {"{\nMemcheck:Leak\nfun:malloc\n}\n", "app.supp:3: expected a name"},
        {"{\na\nMemcheck:Leek\nfun:malloc\n}\n", "app.supp:3: unknown kind"},
        {LEAK_RULE("match-leak-kinds: lots\nfun:malloc"), "app.supp:4: leak kinds are"},
        {LEAK_RULE("fun:malloc\nmain"), "app.supp:5: expected fun:NAME"},
        {LEAK_RULE("..."), "app.supp:5: a rule needs"},
        {"{\na\nMemcheck:Leak\nfun:malloc\n",
         "app.supp:5: the rule that starts on line 1 has no }"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "%s" LEAK_RULE("fun:good"), cases[i][0]);
        cr_expect(!load(text) && set.count == 1, "%s", text);
        EXPECT_HAS(complaints.bytes, cases[i][1]);
        cr_expect_eq(strchr(complaints.bytes, '\n') + 1, complaints.bytes + complaints.size);
    }
    cr_assert_not(suppressions_parse(&set, "f", "\xff\xfel\0e\0", 6, complain, &complaints));
    EXPECT_HAS(complaints.bytes, "UTF-16");
}

Test(suppressions, valgrinds_own_default_file_loads) {
    FILE *file = fopen("/usr/libexec/valgrind/default.supp", "r");
    if (file == NULL) {
        cr_skip_test("Valgrind keeps it elsewhere on this system");
    }
    char *text = arena_take(&example_arena, MIB, 1);
    cr_assert_gt(fread(text, 1, MIB - 1, file), 0);
    fclose(file);
    example_fill();
    apply(text);
    cr_assert(set.count > 0 && example.process.error_total == 1);
    cr_assert_eq(example.process.leaks[LEAK_LOST].bytes, 40);
}

Test(suppressions, generated_rules_hide_those_findings_and_no_others) {
    example_fill();
    example_blocks("0x2a0|0x300", LEAK_LOST, 1, 1);
    example_blocks("odd #name\n}@V1|main", LEAK_INDIRECT, 2, 1);
    example_blocks("twin|main", LEAK_LOST, 4, 1);
    example_blocks("twin|main", LEAK_LOST, 4, 1);
    example_blocks("", LEAK_LOST, 100, 1);
    example_error(ERROR_INVALID_FREE, NULL, "0x400|main");
    example_error(ERROR_UNDERFLOW, "0x500", NULL);
    SnapshotError *fault = example_error(ERROR_USE_AFTER_FREE, "make", "peek|main");
    fault->at_guard = true;
    example.sites.rows[fault->found_at].call = CALL_FAULT;
    Buffer rules = example_buffer();
    suppressions_generate(&rules, &example);
    EXPECT_HAS(rules.bytes, "Memcheck:Leak\n   fun:malloc\n   fun:twin\n   fun:main\n}\n#");
    EXPECT_HAS(rules.bytes, "fun:malloc\n   obj:*/app\n   #puddle at:app+0x2a0\n");

    example_blocks("0x2a1|0x300", LEAK_LOST, 1000, 1);
    example_error(ERROR_OVERFLOW, "0x500", NULL);
    apply(rules.bytes);
    cr_assert_eq(set.count, 8);
    EXPECT_HAS(example_text((TextStyle){0}), " lost=1100/2 indirect=0/0 ");
    cr_assert_eq(example.process.error_total, 1);
}

// Each row has a stack as it was when the rule was made, as a later build has it, and another's.
Test(suppressions, generated_rules_survive_a_rebuild) {
    static const char *const builds[][3] = {
        {"load=load.constprop.0|main", "load=load.isra.3|main", "load_all|main"},
        {"load=load.constprop.0|main", "load|main", "loader=loader.constprop.0|main"},
        {"load=load.part.0|load|main", "load|main", "other|main"},
        {"load|main", "load=load.part.0|load|main", "load|load|main"},
        {"A::A()=_ZN1AC2Ev|main", "A::A()=_ZN1AC1Ev|main", "B::B()=_ZN1BC2Ev|main"},
        {"A::C1()=_ZN1A2C1Ev|main", "A::C1()=_ZN1A2C1Ev|main", "A::C2()=_ZN1A2C2Ev|main"},
        {"f()=_Z1fv.cold|main", "f()=_Z1fv|main", "f(int)=_Z1fi|main"},
        {"a::b=_ZN1a1b17h0123456789abcdefE.llvm.12|main", "a::b=_ZN1a1b17hfedcba9876543210E|main",
         "a::c=_ZN1a1c17h0123456789abcdefE|main"},
        {"a::b=_RINvCs0123456789A_1a1bNtB2_1TEBi_|main",
         "a::b=_RINvCszyxwvutsrq_1a1bNtB2_1TEBh_|main",
         "a::c=_RINvCs0123456789A_1a1cNtB2_1TEBi_|main"},
        {"libc:strdup|libc:realpath|f|main", "libc:0x100|f|main", "f|main"},
        {"f|libc:start_thread|libc:clone3", "f|libc:0x100|libc:0x200", "g|libc:start_thread"},
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        example_start();
        example_blocks(builds[i][0], LEAK_LOST, 1, 1);
        Buffer rules = example_buffer();
        suppressions_generate(&rules, &example);
        example_blocks(builds[i][1], LEAK_LOST, 2, 1);
        example_blocks(builds[i][2], LEAK_LOST, 4, 1);
        apply(rules.bytes);
        cr_expect_eq(example.process.leaks[LEAK_LOST].bytes, 4, "%s", rules.bytes);
    }
}

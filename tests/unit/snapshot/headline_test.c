#include "example.h"

#include "snapshot/headline.h"
#include "snapshot/wrappers.h"

TestSuite(headline, .init = example_start);

Test(headline, knows_wrappers_from_their_callers) {
    static const char *const wrappers[] = {
        "xmalloc",
        "x2nrealloc",
        "xreallocarray",
        "g_malloc0_n",
        "g_try_malloc",
        "g_strdup_printf",
        "zmalloc",
        "ztrymalloc_usable",
        "__strdup",
        "CRYPTO_zalloc",
        "_PyMem_RawMalloc",
        "xrealloc.part.0",
        "sqlite3Malloc",
        "operator new(unsigned long)",
        "_Znwm",
        "_ZNSt6vectorIiSaIiEE9push_backERKi",
        "__gnu_cxx::new_allocator<int>::allocate(long)",
        "void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)",
        "alloc::raw_vec::finish_grow"};
    static const char *const callers[] = {"main",
                                          "",
                                          "test_the_malloc",
                                          "malloc_many",
                                          "realloc_loop",
                                          "allocate_node",
                                          "std::vector<int> load<int>(int)",
                                          "load(std::string const&)",
                                          "Parser::operator()(int)"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        cr_expect(wrapper_is_function(wrappers[i]), "%s", wrappers[i]);
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        cr_expect_not(wrapper_is_function(callers[i]), "%s", callers[i]);
    }
}

Test(headline, is_the_real_caller) {
    static const char *const cases[][2] = {
        {"xmalloc|xstrdup;parse;load|main", "parse app.c:7, from load"},
        {"libc:0x10|libc:fopen|0x2a0|0x300", "app+0x2a0 via fopen, from app+0x300"},
        {"main|libc:0x27249|libc:__libc_start_main|_start", "main app.c:7"},
        {"libc:0x10|libc:setlocale|libc:0x20", "setlocale (libc.so.6), from libc.so.6+0x20"},
        {"", "(no stack)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer out = example_buffer();
        uint32_t site = example_site(cases[i][0]);
        headline_append_with_caller(&out, &example, &example.sites.rows[site]);
        cr_expect_str_eq(out.bytes, cases[i][1]);
    }
}

static size_t depth_of(const char *stack) {
    uint32_t site = example_site(stack);
    return headline_stack_depth(&example, &example.sites.rows[site]);
}

Test(headline, stacks_end_at_main) {
    cr_assert_eq(depth_of("f|main|libc:__libc_start_call_main|libc:__libc_start_main|_start"), 2);
    cr_assert_eq(depth_of("0x1|0x2|libc:0x27249|libc:__libc_start_main|0x3"), 2);
    cr_assert_eq(depth_of("0x1|0x2|libc:__libc_start_main|0x3"), 2);
    cr_assert_eq(depth_of("work|libc:start_thread|libc:clone3"), 3);
}

#include "example.h"

#include "snapshot/headlines.h"
#include "snapshot/short_name.h"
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
        "alloc::raw_vec::finish_grow",
        "hashbrown::raw::RawTable<T,A>::reserve_rehash",
        "<T as alloc::string::ToString>::to_string",
        "<alloc::vec::Vec<T> as app::Load>::load",
        "_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE",
        ("_ZN60_$LT$alloc..string..String$u20$as$u20$core..clone..Clone$GT$"
         "5clone17h0123456789abcdefE"),
        "_RNvNtCs1a2B_5alloc7raw_vec11finish_grow",
        ("std::allocator_traits<std::allocator<int> >::allocate(std::allocator<int>&, unsigned "
         "long)"),
        "g_type_create_instance"};
    static const char *const callers[] = {"main",
                                          "",
                                          "test_the_malloc",
                                          "malloc_many",
                                          "realloc_loop",
                                          "allocate_node",
                                          "std::vector<int> load<int>(int)",
                                          "load(std::string const&)",
                                          "core::Engine::load(int)",
                                          "_ZN4core6Engine4loadEi",
                                          "<app::Row as core::clone::Clone>::clone",
                                          "_RNvCs1a2B_3app4load",
                                          "Parser::operator()(int)"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        cr_expect(wrapper_is_function(wrappers[i]), "%s", wrappers[i]);
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        cr_expect_not(wrapper_is_function(callers[i]), "%s", callers[i]);
    }
}

Test(headline, is_the_real_caller_and_has_a_caller_of_its_own) {
    static const char *const cases[][3] = {
        {"xmalloc|xstrdup;parse;load|main", "parse app.c:7", "load app.c:7"},
        {"walk|walk|libc:qsort|main", "walk app.c:7", "main app.c:7"},
        {"libc:0x10|libc:fopen|0x2a0|0x300", "app+0x2a0 via fopen", "app+0x300"},
        {"main|libc:0x27249|libc:__libc_start_main|_start", "main app.c:7", "no other function"},
        {"libc:0x10|libc:setlocale|libc:0x20", "setlocale (libc.so.6)", "no other function"},
        {"", "(no stack)", "no other function"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t site = example_site(cases[i][0]);
        Buffer alone = example_buffer();
        Buffer filed = example_buffer();
        Buffer caller = example_buffer();
        Headlines headlines;
        cr_assert(headlines_open(&headlines, &example, &example_arena));
        headline_append(&alone, &example, &example.sites.rows[site]);
        headlines_append_sum(&filed, &headlines, site, 1);
        headlines_append_caller(&caller, &headlines, site);
        cr_expect_str_eq(alone.bytes, cases[i][1]);
        cr_expect_str_eq(filed.bytes, cases[i][1]);
        cr_expect_str_eq(caller.bytes, cases[i][2]);
    }
}

Test(headline, calls_without_names_are_filed_by_their_function) {
    const uint64_t functions[] = {0x100, 0x100, 0x200};
    const uint32_t sites[] = {example_site("0x110"), example_site("0x120"), example_site("0x210")};
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        snapshot_frame(&example, &example.sites.rows[sites[i]], 0)->function = functions[i];
    }
    Headlines headlines;
    cr_assert(headlines_open(&headlines, &example, &example_arena));
    cr_assert_eq(headlines.numbers[sites[0]], headlines.numbers[sites[1]]);
    cr_assert_neq(headlines.numbers[sites[0]], headlines.numbers[sites[2]]);
    Buffer out = example_buffer();
    headlines_append_sum(&out, &headlines, sites[0], 2);
    cr_assert_str_eq(out.bytes, "the function at app+0x100");
}

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static const char *shortened(const char *name) {
    Buffer out = example_buffer();
    short_name_append(&out, name);
    return out.bytes;
}

Test(headline, names_are_folded) {
    static const char *const cases[][2] = {
        {"plain", "plain"},
        {"load[abi:cxx11](" STRING " const&)", "load(std::string const&)"},
        {STRING "::append(char const*)", "std::string::append(char const*)"},
        {"std::vector<int> Box<int>::get<std::pair<int, " STRING " > >() const",
         "Box<int>::get<...>() const"},
        {"(anonymous namespace)::Tree<Node<int> >::operator<<(int)",
         "(anonymous namespace)::Tree<...>::operator<<(int)"},
        {"bool operator< <Key<int> >(Key<int>, int)", "operator< <...>(Key<int>, int)"},
        {"operator new[](unsigned long)", "operator new[](unsigned long)"},
        {"Box<Box<int> >::operator->()", "Box<...>::operator->()"},
        {"main::{lambda(int)#1}::operator()(int) const",
         "main::{lambda(int)#1}::operator()(int) const"},
        {"void run<Flag<((1)>(2))> >(int)", "run<...>(int)"},
        {"<app::Map<K, alloc::vec::Vec<V>> as app::Load>::load",
         "<app::Map<...> as app::Load>::load"},
        {"app::call<fn(u8) -> alloc::string::String>::{{closure}}", "app::call<...>::{{closure}}"},
        {"never<closed", "never<closed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_str_eq(shortened(cases[i][0]), cases[i][1]);
    }
}

Test(headline, a_long_name_keeps_its_method) {
    Buffer name = example_buffer();
    for (size_t i = 0; i < 300; i++) {
        buffer_append_text(&name, "outer::");
    }
    buffer_append_text(&name, "Index<Key<int> >::rebuild(int, long)");
    EXPECT_HAS(shortened(name.bytes), "outer::Index<...>::rebuild(...)");
    cr_assert_lt(strlen(shortened(name.bytes)), 120);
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

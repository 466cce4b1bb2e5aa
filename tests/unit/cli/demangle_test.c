#include <criterion/criterion.h>
#include <string.h>

#include "base/compiler.h"
#include "cli/names/demangle.h"
#include "snapshot/buffer.h"

static Arena arena;

Test(demangle, gives_the_name_that_was_written) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.cold", "parse"},
        {"counter.1", "counter"},
        {"runtime.mallocgc", "runtime.mallocgc"},
        {"_ZN4shop5ShelfIlE5stockEi.part.0", "shop::Shelf<long>::stock(int)"},
        {"_ZL5table", "table"},
        {"_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE.llvm.42",
         "alloc::raw_vec::finish_grow"},
        {"_ZN3app18Box$LT$a..Item$GT$3new17h0123456789abcdefE", "app::Box<a::Item>::new"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_str_eq(demangle(&arena, cases[i][0]), cases[i][1]);
    }
}

Test(demangle, takes_long_template_names) {
    Buffer name = {.arena = &arena};
    buffer_append_text(&name, "_Z1f");
    buffer_repeat(&name, 'i', 1000);
    buffer_append_text(&name, "3000");
    buffer_repeat(&name, 'T', 3000);
    cr_assert(strncmp(demangle(&arena, name.bytes), "f(int, int", strlen("f(int, int")) == 0);
}

Test(demangle, leaves_a_name_that_would_explode) {
    Buffer name = {.arena = &arena};
    buffer_append_text(&name, "_Z1f1AIiiE");
    for (const char *level = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *level != '\0'; level++) {
        buffer_format(&name, "S_IS%c_S%c_E", *level, *level);
    }
    cr_assert_str_eq(demangle(&arena, name.bytes), name.bytes);
}

Test(demangle, leaves_a_name_that_would_overflow_the_stack) {
    Buffer name = {.arena = &arena};
    buffer_append_text(&name, "_Z1f");
    buffer_repeat(&name, 'P', 1000000);
    buffer_append_text(&name, "i");
    cr_assert_str_eq(demangle(&arena, name.bytes), name.bytes);
}

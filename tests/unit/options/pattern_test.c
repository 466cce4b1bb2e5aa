#include "options/pattern.h"

#include <criterion/criterion.h>
#include <fnmatch.h>

#include "options/options.h"

static bool occurs(const char *pattern, const char *text) {
    return pattern_occurs(span_of(pattern), span_of(text));
}

// Spells `number` with the given letters as digits, so that counting yields every short word.
static void spell(unsigned number, const char *letters, char *word) {
    for (unsigned base = (unsigned)strlen(letters); number != 0; number = (number - 1) / base) {
        *word++ = letters[(number - 1) % base];
    }
    *word = '\0';
}

Test(pattern, agrees_with_fnmatch_on_all_short_patterns) {
    for (unsigned p = 0; p < 1365; p++) {
        for (unsigned t = 0; t < 63; t++) {
            char pattern[8];
            char text[8];
            spell(p, "ab*?", pattern);
            spell(t, "ab", text);
            if (pattern_matches(span_of(pattern), span_of(text)) != !fnmatch(pattern, text, 0)) {
                cr_assert_fail("'%s' on '%s'", pattern, text);
            }
        }
    }
}

Test(pattern, leak_sanitizer_matches_parts) {
    cr_assert(occurs("foo", "libfoo.so") && occurs("lib*so", "/usr/libfoo.so.1"));
    cr_assert(occurs("^foo$", "foo") && occurs("foo$", "foofoo") && occurs("^*o", "foo"));
    cr_assert_not(occurs("^foo", "libfoo") || occurs("foo$", "foo.so") || occurs("f?o", "foo"));
    cr_assert_not(occurs("*", ""));
}

Test(pattern, lists_match_whole_names) {
    cr_assert(options_list_matches("cc1*+make", "cc1plus") &&
              options_list_matches("a+make", "make"));
    cr_assert_not(options_list_matches("make", "cmake") || options_list_matches("", ""));
}

Test(pattern, a_double_plus_is_part_of_a_name) {
    cr_assert(options_list_matches("g+++make", "g++") && options_list_matches("g+++make", "make"));
    cr_assert(options_list_matches("ld+libstdc++.so*", "libstdc++.so.6"));
    cr_assert_not(options_list_matches("g++", "g"));
}

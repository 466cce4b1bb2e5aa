#include "suppress/symbol_names.h"

#include <string.h>

static bool is_compiler_suffix(Span word) {
    size_t digits = 0;
    while (digits < word.size && word.start[digits] >= '0' && word.start[digits] <= '9') {
        digits++;
    }
    return (digits != 0 && digits == word.size) ||
           span_choose(word,
                       "cold constprop isra llvm part lto_priv localalias __uniq specialized *",
                       ' ') >= 0;
}

// Go and Rust have dots within names, so only known words are taken off, from the end.
Span symbol_stem(Span name) {
    name = span_take_until(&name, '@');
    for (const char *dot;
         (dot = memrchr(name.start, '.', name.size)) != NULL && dot != name.start;) {
        size_t size = (size_t)(dot - name.start);
        if (!is_compiler_suffix((Span){dot + 1, name.size - size - 1})) {
            break;
        }
        name.size = size;
    }
    return name;
}

bool symbol_is_part(Span name) {
    span_skip(&name, symbol_stem(name).size);
    return span_find(name, ".part.") != NULL;
}

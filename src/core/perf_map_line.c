#include "core/perf_map_line.h"

#include <string.h>

static bool take_hexadecimal(Span *text, uint64_t *number) {
    span_take(text, "0x");
    if (!span_take_number(text, 16, number) || !(span_take(text, " ") || span_take(text, "\t"))) {
        return false;
    }
    *text = span_trim(*text);
    return true;
}

bool perf_map_line_parse(Span text, PerfMapLine *line) {
    span_take(&text, BYTE_ORDER_MARK);
    text = span_trim(text);
    bool has_numbers =
        take_hexadecimal(&text, &line->start) && take_hexadecimal(&text, &line->size);
    line->name = text;
    return has_numbers && line->size != 0 && line->size <= UINT64_MAX - line->start &&
           text.size != 0;
}

// Removes ":NUMBER" from the end.
static bool take_last_number(Span *text, uint64_t *number) {
    const char *colon = memrchr(text->start, ':', text->size);
    if (colon == NULL) {
        return false;
    }
    size_t before = (size_t)(colon - text->start);
    Span digits = {colon + 1, text->size - before - 1};
    if (!span_take_number(&digits, 10, number) || digits.size != 0) {
        return false;
    }
    text->size = before;
    return true;
}

static bool is_tier_mark(char letter) {
    return letter != '\0' && strchr("~^+*'", letter) != NULL;
}

// "TIER FUNCTION FILE:LINE:COLUMN", with no space after the tier's marks.
static JitName parse_v8_function(Span text) {
    // An "o" before them stands for code that was entered in the middle of a loop.
    span_skip(&text, text.size > 1 && text.start[0] == 'o' && is_tier_mark(text.start[1]));
    while (text.size != 0 && is_tier_mark(text.start[0])) {
        span_skip(&text, 1);
    }
    JitName name = {.function = text};
    uint64_t column;
    uint64_t line;
    if (take_last_number(&text, &column) && take_last_number(&text, &line)) {
        // Both the function, as in "get size", and an absolute path may have spaces.
        const char *space = span_find(text, " /");
        space = space != NULL ? space : memrchr(text.start, ' ', text.size);
        if (space != NULL) {
            name.function.size = (size_t)(space - text.start);
            span_skip(&text, name.function.size + 1);
            name.file = text;
            name.line = line <= UINT32_MAX ? (uint32_t)line : 0;
        }
    }
    name.function = name.function.size != 0 ? name.function : span_of("<anonymous>");
    return name;
}

static bool take_v8_kind(Span *name, const char *kinds) {
    Span rest = *name;
    Span kind = span_take_until(&rest, ':');
    // Two colons would be a namespace of the program's.
    if (kind.size == name->size || span_choose(kind, kinds, '|') < 0 || span_take(&rest, ":")) {
        return false;
    }
    *name = rest;
    return true;
}

JitName jit_name_parse(Span name) {
    if (take_v8_kind(&name, "JS|Script|Eval|Function|LazyCompile|InterpretedFunction")) {
        return parse_v8_function(name);
    }
    if (take_v8_kind(&name, "Builtin|BytecodeHandler")) {
        return (JitName){.role =
                             span_take(&name, "InterpreterEn") ? JIT_UNKNOWN_FUNCTION : JIT_HELPER};
    }
    return (JitName){.function = name};
}

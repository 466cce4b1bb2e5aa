// One line of a perf map: "START SIZE NAME", with the numbers in hexadecimal. Any program may have
// written it, so nothing is assumed of the text.
#pragma once

#include "options/span.h"

typedef struct {
    uint64_t start;
    uint64_t size; // not 0
    Span name;     // not empty
} PerfMapLine;

bool perf_map_line_parse(Span text, PerfMapLine *line);

typedef struct {
    enum {
        JIT_FUNCTION,
        JIT_UNKNOWN_FUNCTION, // code that runs many functions, such as an interpreter
        JIT_HELPER,           // it comes and goes as a function is compiled again
    } role;
    Span function;
    Span file;     // may be empty
    uint32_t line; // where the function begins, or 0
} JitName;

// V8 adds to a function's name how well it was compiled, and its place. Others are taken whole.
JitName jit_name_parse(Span name);

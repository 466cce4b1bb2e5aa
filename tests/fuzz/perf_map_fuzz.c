// Any bytes as a line of a perf map. Every part that comes out must lie inside the line.
#include <stdint.h>
#include <stdlib.h>

#include "core/perf_map_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool is_within(Span part, Span whole) {
    return part.start >= whole.start && part.start + part.size <= whole.start + whole.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Span text = {(const char *)bytes, size};
    PerfMapLine line;
    if (!perf_map_line_parse(text, &line)) {
        return 0;
    }
    JitName name = jit_name_parse(line.name);
    bool has_function = name.function.size != 0 && (is_within(name.function, line.name) ||
                                                    span_is(name.function, "<anonymous>"));
    if (line.start + line.size <= line.start || !is_within(line.name, text) ||
        has_function != (name.role == JIT_FUNCTION) ||
        (name.file.size != 0 && !is_within(name.file, line.name))) {
        abort();
    }
    return 0;
}

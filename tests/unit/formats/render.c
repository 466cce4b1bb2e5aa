#include "render.h"

#include <stdlib.h>

FormatInput example_input(void) {
    return (FormatInput){.snapshot = &example, .measure = MEASURE_LIVE};
}

const Snapshot *example_set_aside(void) {
    static Arena arena;
    static Snapshot earlier;
    arena = example_arena;
    earlier = example;
    earlier.arena = &arena;
    example_arena = (Arena){0};
    example_start();
    return &earlier;
}

const char *render(Format *format, FormatInput input) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    cr_assert_null(format_refusal(format, &input));
    cr_assert(format(out, &input));
    fclose(out);
    Buffer copy = example_buffer();
    buffer_append(&copy, bytes, size);
    free(bytes);
    return copy.bytes;
}

// A Python program can give a code object any line table. Reading one stays inside it, and each of
// its bytes covers at most eight instructions.
#include <stdlib.h>

#include "trace/cpython_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (size_t instruction = 0; instruction < 8 * size; instruction += 1 + instruction / 2) {
        if (cpython_line_at(data, size, INT32_MAX - 100, instruction) > INT32_MAX) {
            abort();
        }
    }
    if (cpython_line_at(data, size, 1, 8 * size) != 0) {
        abort();
    }
    return 0;
}

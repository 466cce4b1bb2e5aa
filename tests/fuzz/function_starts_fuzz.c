// Any bytes as an ELF file, in which the start of a function is looked up.
#include <stdlib.h>

#include "base/function_starts.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    FunctionStarts starts = function_starts_open(bytes, size);
    for (uint64_t address = 1; address != 0; address <<= 4) {
        if (function_starts_find(starts, address) > address) {
            abort();
        }
    }
    return 0;
}

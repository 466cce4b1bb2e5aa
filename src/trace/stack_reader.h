// Reads words from a stack that may be full of junk. The first read from each page asks the kernel
// whether it is mapped, and the answer is remembered.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "os/pages.h"

// Zeroed, it knows no page.
typedef struct {
    uintptr_t last_bytes[128]; // of the pages known to be readable
} StackReader;

FAST_PATH bool stack_read(StackReader *reader, uintptr_t address, uintptr_t *word) {
    uintptr_t last_byte = address | (SMALLEST_PAGE_SIZE - 1);
    uintptr_t *known =
        &reader->last_bytes[address / SMALLEST_PAGE_SIZE % COUNT_OF(reader->last_bytes)];
    if (UNLIKELY(*known != last_byte || address % sizeof *word != 0)) {
        if (address % sizeof *word != 0 || !pages_readable(address)) {
            return false;
        }
        *known = last_byte;
    }
    *word = *(const uintptr_t *)address;
    return true;
}

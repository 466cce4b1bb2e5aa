// Reads words from a stack that may be full of junk. The first read from each page asks the kernel
// whether it is mapped, and the answer is remembered.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/pages.h"

// Zeroed, it knows no page.
typedef struct {
    uintptr_t last_bytes[128]; // of the pages known to be readable
    Range run;                 // some of those pages, in a row
} StackReader;

FAST_PATH uintptr_t *stack_page_entry(StackReader *reader, uintptr_t address) {
    return &reader->last_bytes[address / SMALLEST_PAGE_SIZE % COUNT_OF(reader->last_bytes)];
}

FAST_PATH bool stack_read(StackReader *reader, uintptr_t address, uintptr_t *word) {
    uintptr_t last_byte = address | (SMALLEST_PAGE_SIZE - 1);
    uintptr_t *known = stack_page_entry(reader, address);
    if (UNLIKELY(*known != last_byte || address % sizeof *word != 0)) {
        if (address % sizeof *word != 0 || !pages_readable(address)) {
            return false;
        }
        *known = last_byte;
    }
    *word = *(const uintptr_t *)address;
    return true;
}

// Where the pages that are known to be readable end, going up from `address`. The run of them is
// remembered, so this is quick until a stack reaches a page outside it.
FAST_PATH uintptr_t stack_readable_end(StackReader *reader, uintptr_t address) {
    Range *run = &reader->run;
    if (UNLIKELY(!range_holds(*run, address))) {
        run->start = run->end = round_down(address, SMALLEST_PAGE_SIZE);
    }
    while (UNLIKELY(*stack_page_entry(reader, run->end) == run->end + SMALLEST_PAGE_SIZE - 1)) {
        run->end += SMALLEST_PAGE_SIZE;
    }
    return run->end;
}

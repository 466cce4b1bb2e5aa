// Whatever a module's .eh_frame holds, the parser stays within it and yields a usable row.
// An input is the distance from an address back to .eh_frame_hdr, then that and .eh_frame.
// The same bytes are also read as an .eh_frame without an index, and as .debug_frame.
#include <stdlib.h>
#include <string.h>

#include "trace/cfi.h"

#define ADDRESSES_TRIED 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_usable(const CfiRow *row) {
    bool is_usable = row->cfa_kind <= CFA_STORED && row->cfa_register < REGISTER_COUNT;
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        is_usable &= row->saved[number] <= SAVED_UNSUPPORTED;
    }
    if (!is_usable) {
        abort();
    }
}

static void read_entry(Range code, uintptr_t entry, void *section) {
    Cfi cfi;
    if (cfi_read_entry(section, entry, code.end - 1, &cfi)) {
        require_usable(&cfi.row);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int32_t distance;
    if (size <= sizeof distance) {
        return 0;
    }
    memcpy(&distance, data, sizeof distance);
    size -= sizeof distance;
    // A block of its own, so that a read before the start is caught as well.
    void *sections = memcpy(malloc(size), data + sizeof distance, size);
    Range bounds = {(uintptr_t)sections, (uintptr_t)sections + size};
    for (uintptr_t i = 0; i < ADDRESSES_TRIED; i++) {
        Cfi cfi;
        if (cfi_search(bounds.start, bounds, bounds.start - (uintptr_t)distance + 5 * i, &cfi)) {
            require_usable(&cfi.row);
        }
    }
    for (int is_debug_frame = 0; is_debug_frame <= 1; is_debug_frame++) {
        CfiSection section = {bounds, is_debug_frame, 0};
        cfi_each_function(&section, bounds.start, read_entry, &section);
    }
    free(sections);
    return 0;
}

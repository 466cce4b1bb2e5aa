#include "scan/interior.h"

#include "scan/cpython_objects.h"
#include "trace/module.h"

#define WORD sizeof(uintptr_t)

static bool may_be_vtable(const AddressSpace *space, uintptr_t address) {
    const Mapping *mapping = address % WORD == 0 ? address_space_after(space, address) : NULL;
    Module module;
    return mapping != NULL && mapping->range.start <= address && !mapping->anonymous &&
           !mapping->writable && module_containing(address, &module);
}

bool interior_is_owning(const AddressSpace *space, const char *block, size_t size, size_t offset) {
    const uintptr_t *words = (const uintptr_t *)block;
    if (offset % WORD != 0 || (uintptr_t)block % WORD != 0) {
        return false;
    }
    if (offset == size) {
        return size == WORD && words[0] == 0; // new T[0]
    }
    bool follows_count = offset == WORD && words[0] != 0 && (size - WORD) % words[0] == 0;
    bool is_old_string =
        offset == 3 * WORD && words[0] <= words[1] && size == words[1] + offset + 1;
    return follows_count || is_old_string || cpython_object_starts_at(space, block, size, offset) ||
           (offset + WORD <= size && may_be_vtable(space, words[0]) &&
            may_be_vtable(space, words[offset / WORD]));
}

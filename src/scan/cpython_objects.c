#include "scan/cpython_objects.h"

#include <string.h>

#include "base/compiler.h"

#define DEBUG_HEADER 16 // what -X dev and PYTHONMALLOC=malloc_debug put before each object
#define SHORTEST_HEADER 16
#define LONGEST_HEADER (32 + DEBUG_HEADER)

// The start of PyObject.
typedef struct {
    int32_t references; // negative if it is immortal
    uint32_t flags;
    uintptr_t type;
} ObjectHead;

static uintptr_t known_string_type;

void cpython_objects_expect(const void *string_type) {
    STORE_RELAXED(known_string_type, (uintptr_t)string_type);
}

static ObjectHead head_at(const char *block, size_t size, size_t offset) {
    ObjectHead head = {};
    if (offset + sizeof head <= size) {
        memcpy(&head, block + offset, sizeof head);
    }
    return head;
}

bool cpython_object_starts_at(const AddressSpace *space, const char *block, size_t size,
                              size_t offset) {
    if (known_string_type == 0 || offset < SHORTEST_HEADER || offset > LONGEST_HEADER) {
        return false;
    }
    ObjectHead head = head_at(block, size, offset);
    return head.references != 0 && head.type % sizeof head.type == 0 &&
           address_space_can_read(space, (Range){head.type, head.type + sizeof head});
}

bool cpython_object_is_immortal(const AddressSpace *space, const char *block, size_t size) {
    if (known_string_type == 0 ||
        !address_space_can_read(space, (Range){(uintptr_t)block, (uintptr_t)block + size})) {
        return false;
    }
    for (size_t offset = 0; offset <= DEBUG_HEADER; offset += DEBUG_HEADER) {
        ObjectHead head = head_at(block, size, offset);
        if (head.type == known_string_type && head.references < 0) {
            return true;
        }
    }
    return false;
}

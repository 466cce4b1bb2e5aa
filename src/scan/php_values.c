#include "scan/php_values.h"

#include <string.h>

#include "base/compiler.h"

#define TYPE_MASK 0xFU
#define TYPE_ARRAY 7U
#define TYPE_OBJECT 8U
#define TYPE_REFERENCE 10U
#define OBJECT_IS_EMPTIED (1U << 9) // IS_OBJ_FREE_CALLED
#define LONGEST_PREFIX 2048         // an extension keeps its own fields before the object

// zend_reference.
typedef struct {
    uint32_t references;
    uint32_t type;
    uintptr_t value;
    uint32_t value_type;
    uintptr_t sources;
} Reference;

// The start of zend_object.
typedef struct {
    uint32_t references;
    uint32_t type;
    uint64_t handle;
    uintptr_t class;
    uintptr_t handlers;
} Object;

static bool is_expected;

void php_values_expect(void) {
    STORE_RELAXED(is_expected, true);
}

// Arrays are copied by value, so a cycle of them runs through a reference.
static bool is_reference_to_array(const char *block, size_t size) {
    Reference reference = {};
    if (size == sizeof reference) {
        memcpy(&reference, block, sizeof reference);
    }
    return (reference.type & TYPE_MASK) == TYPE_REFERENCE &&
           (reference.value_type & TYPE_MASK) == TYPE_ARRAY;
}

// PHP empties each object that is left, and keeps one reference to it. Any more were leaked.
static bool is_emptied_object(const AddressSpace *space, const char *place) {
    Object object;
    memcpy(&object, place, sizeof object);
    return object.references == 1 &&
           (object.type & (TYPE_MASK | OBJECT_IS_EMPTIED)) == (TYPE_OBJECT | OBJECT_IS_EMPTIED) &&
           address_space_can_read(space, (Range){object.handlers, object.handlers + 1});
}

bool php_value_is_left_by_cycle(const AddressSpace *space, const char *block, size_t size) {
    if (!is_expected ||
        !address_space_can_read(space, (Range){(uintptr_t)block, (uintptr_t)block + size})) {
        return false;
    }
    for (size_t offset = 0; offset <= LONGEST_PREFIX && offset + sizeof(Object) <= size;
         offset += alignof(Object)) {
        if (is_emptied_object(space, block + offset)) {
            return true;
        }
    }
    return is_reference_to_array(block, size);
}

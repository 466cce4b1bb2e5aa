// What the scan must know of CPython's objects once they are blocks of their own. Both tests are
// false in a process where CPython has not started.
#pragma once

#include "os/mappings.h"

// `string_type` is the address of PyUnicode_Type.
void cpython_objects_expect(const void *string_type);

// An object that the cycle collector tracks begins after a header, and references point there.
// The whole block must be readable.
bool cpython_object_starts_at(const AddressSpace *space, const char *block, size_t size,
                              size_t offset);

// From 3.12 CPython makes interned strings immortal, and drops them on purpose when it ends.
bool cpython_object_is_immortal(const AddressSpace *space, const char *block, size_t size);

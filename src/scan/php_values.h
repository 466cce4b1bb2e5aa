// What the scan must know of PHP's values once they are blocks of their own.
#pragma once

#include "os/mappings.h"

void php_values_expect(void);

// PHP does not collect cycles as a request ends, since its pools would go whole. This is true of
// what such a cycle leaves behind, and false in a process where PHP does not use malloc.
bool php_value_is_left_by_cycle(const AddressSpace *space, const char *block, size_t size);

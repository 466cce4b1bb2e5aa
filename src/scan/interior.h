// Pointers into the middle of a block that are as good as one to its start: Valgrind's heuristics.
#pragma once

#include "os/mappings.h"

// The first word of `block` must be readable, and the one at `offset` if that is inside it.
bool interior_is_owning(const AddressSpace *space, const char *block, size_t size, size_t offset);

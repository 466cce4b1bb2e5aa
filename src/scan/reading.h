// Reading the program's memory without faulting, and without touching pages that it never has.
#pragma once

#include "os/mappings.h"

// True if the mappings let all of the range be read.
bool reading_is_allowed(const AddressSpace *space, Range range);

// Calls `visit` for each part of the range that can be read and may hold anything.
void reading_each_part(const AddressSpace *space, Range range,
                       void (*visit)(Range part, void *context), void *context);

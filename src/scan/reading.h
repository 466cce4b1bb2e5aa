// Reading the program's memory without faulting, and without touching pages that it never has.
#pragma once

#include "os/mappings.h"

// Calls `visit` for each part of the range that can be read and may hold anything.
void reading_each_part(const AddressSpace *space, Range range,
                       void (*visit)(Range part, void *context), void *context);

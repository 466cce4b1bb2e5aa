// The addresses that are Puddle's and not the program's: the heap, its tables and the library.
#pragma once

#include "os/pages.h"

// The ranges come in no order, and may overlap. Takes no lock.
void own_ranges_each(void (*visit)(Range range, void *context), void *context);

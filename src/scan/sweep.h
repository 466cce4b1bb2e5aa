// Checks the walls and fills of the whole heap, which must hold still.
#pragma once

#include "core/damage.h"
#include "os/mappings.h"

typedef enum {
    SWEEP_ALL,
    SWEEP_OWN_DAMAGE, // a fork child may leave out what it has not written
} SweepScope;

// Returns how many puddles were left out because the program has made pages of them unreadable.
size_t sweep_heap(const AddressSpace *space, SweepScope scope, const Inspection *inspection);

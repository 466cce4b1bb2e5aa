// Holds the heap still, for the reporter to look at all of it.
#pragma once

#include "log/reporter.h"
#include "os/mappings.h"
#include "os/world.h"

// Zeroed, nothing is being held.
typedef struct {
    World world;
    AddressSpace space;
    bool is_on;
} Standstill;

void standstill_begin(Standstill *standstill, const Reporter *reporter);
void standstill_end(Standstill *standstill, Resumption resumption);

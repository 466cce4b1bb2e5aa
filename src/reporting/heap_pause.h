// Holds the heap still, for the reporter to look at all of it.
#pragma once

#include "os/mappings.h"
#include "os/world.h"
#include "reporting/reporter.h"

// Zeroed, nothing is being held.
typedef struct {
    World world;
    AddressSpace space;
    bool is_on;
} HeapPause;

void heap_pause_begin(HeapPause *pause, const Reporter *reporter);
void heap_pause_end(HeapPause *pause, Resumption resumption);

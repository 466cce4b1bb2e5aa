// Turns addresses in this process into frames of a snapshot.
#pragma once

#include "snapshot/snapshot.h"

// The program is the first module that the ledger records.
#define PROGRAM_MODULE 1

// Adds a frame for an address in this process, and its module if that is new. 0 if memory ran out,
// or the address is Puddle's own. Its module must not be unloaded meanwhile.
uint32_t own_frames_add(Snapshot *snapshot, uintptr_t address, bool is_data);

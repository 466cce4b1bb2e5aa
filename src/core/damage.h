// Works out what damage to a wall or a fill means. Neighbouring slots share a wall, and one overrun
// can cross many, so the block at which damage is noticed need not be the one to blame. Nothing
// here takes a lock.
#pragma once

#include "core/painting.h"

#define DAMAGE_DATA_LIMIT 32

typedef struct {
    ErrorRow row; // with the ledger's sites, and no text
    const char *detail;
    char data[2 * DAMAGE_DATA_LIMIT + 1]; // in hexadecimal, if the user asked for it
} Finding;

typedef void FindingVisitor(const Finding *finding, void *context);

typedef struct {
    FindingVisitor *visit;
    void *context;
    bool repairs; // so that the same damage is not found again
} Inspection;

// A finding of `kind` that describes the block.
Finding finding_about(ErrorKind kind, Block block, Record record);

void damage_inspect_walls(Block block, const Inspection *inspection);

// For a slot or large block in any state; only a freed one has a fill to check.
void damage_inspect_fill(Block block, const Inspection *inspection);

// Every wall and fill in a puddle, which must be readable, but for a guard page.
void damage_inspect_puddle(Puddle *puddle, const Inspection *inspection);

// The same for slots `first` to `past` - 1.
void damage_inspect_slots(Puddle *puddle, size_t first, size_t past, const Inspection *inspection);

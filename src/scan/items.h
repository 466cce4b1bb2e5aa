// The items of the program's own pools, as one scan sees them. They pose as the slots of a puddle,
// so that each has a record and a reach like a block. Released ones are slots that are not live.
#pragma once

#include "base/sort.h"
#include "core/block.h"
#include "os/mappings.h"

// Items are numbered from 1, and slot 0 stands for no item.
typedef struct {
    uintptr_t start;
    size_t size;
    uint32_t container; // the item that it lies in
    bool is_released;
    bool is_ignored;
    bool can_be_read_whole;
} ScannedItem;

typedef struct {
    Puddle puddle;
    Pool pool;
    ScannedItem *list; // in the order of addresses, and outer ones first
    size_t count;      // with slot 0; or 0 if the program has no items
    // Divides all addresses into pieces: where each begins, and the innermost item that has it.
    Ranked *pieces;
    size_t piece_count;
} ScannedItems;

// Starts with every live item unreached. False if memory ran out.
bool scanned_items_start(ScannedItems *items, const AddressSpace *space, Arena *arena);

static inline const Ranked *scanned_items_piece(const ScannedItems *items, uintptr_t address) {
    return last_up_to(items->pieces, items->piece_count, address);
}

// The innermost live item that holds the address, or 0.
uint32_t scanned_items_find(const ScannedItems *items, uintptr_t address);

// The bytes in the range that belong to live items directly inside `container`, which may be 0.
size_t scanned_items_bytes_in(const ScannedItems *items, Range range, uint32_t container);

// A block or item that holds live items is no loss itself, since they are reported in its place.
void scanned_items_spare_containers(const ScannedItems *items);

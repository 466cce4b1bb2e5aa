// Finds what an address of the target belongs to.
#pragma once

#include "debugger/target.h"
#include "snapshot/snapshot.h"

typedef enum {
    STATE_UNKNOWN,    // Puddle keeps nothing for the address
    STATE_UNREADABLE, // what it keeps is damaged, or not in the core file
    STATE_UNUSED,     // a slot that was never handed out
    STATE_BUSY,       // a thread was stopped in the middle of allocating or freeing it
    STATE_FREED,
    STATE_LIVE,
} BlockState;

// A run of overwritten bytes, counted from the block's start.
typedef struct {
    int64_t offset;
    uint64_t extent; // 0: there is none
} Overwrite;

typedef enum { PIECE_BLOCK, PIECE_ITEM, PIECE_MAPPING } PieceKind;

// A piece of memory that the address lies in or beside.
typedef struct {
    uintptr_t address;
    PieceKind kind;
    BlockState state;
    uintptr_t start;
    uint64_t size; // UNMEASURED if it is no longer known
    bool is_guarded;
    bool is_in_wall;       // the address is
    bool is_on_guard_page; // likewise
    Overwrite front_wall;
    Overwrite rear_wall;
    Overwrite freed_fill;

    Mode mode;
    uint32_t pool;         // a row of the snapshot's pools, plus one; 0 for none
    uint32_t allocated_at; // sites of the snapshot; 0 where there is none
    uint32_t freed_at;
    bool lacks_ledger; // the target has stacks for the piece, but they could not be read
} Piece;

// Items may lie in each other, and the outermost in a block or a mapping.
#define PIECE_LIMIT 5

typedef struct {
    Piece pieces[PIECE_LIMIT]; // innermost first
    size_t count;              // at least 1
} Pieces;

// Adds their sites to a snapshot fresh from snapshot_init. It sets `active_options`, which the
// heap's accessors consult, to the target's mode.
Pieces lookup_address(const Target *target, uintptr_t address, Snapshot *snapshot);

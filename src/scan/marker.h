// Follows pointers from block to block and marks what they reach. What a pointer means for its
// target depends on the phase; scan/leaks.c runs the phases in order. The heap must hold still.
#pragma once

#include "core/block.h"
#include "os/mappings.h"
#include "scan/holders.h"
#include "scan/mark.h"
#include "scan/queue.h"

typedef enum {
    PHASE_REACHABLE, // start pointers are followed; interior ones make their target possible
    PHASE_POSSIBLE,
    PHASE_INDIRECT, // from one lost block, the leader
    PHASE_HIDDEN,
} Phase;

typedef struct {
    const AddressSpace *space;
    bool has_closed_pages; // so every block must be read with care
    Phase phase;
    Range heap;
    Queue queue;
    bool has_pending;
    uint64_t unreached; // of the blocks that this process answers for
    const uint8_t *leader;

    Holders holders;
    uint32_t holder;       // of the words that are being read
    bool is_at_globals;    // each of which gets a link of its own
    uint32_t global_tally; // of the block that the last global pointed to
} Marker;

// Marks every live block as unreached. False if memory ran out.
bool marker_start(Marker *marker, const AddressSpace *space, bool has_closed_pages, Arena *arena);

// Each of these queues what it reaches. Only `words` are read without checking that they can be.
void marker_read_root(Marker *marker, Range range, RootKind root, int thread);
void marker_read_words(Marker *marker, Range words);
void marker_add(Marker *marker, Puddle *puddle, size_t index, uint8_t mark);

// Reads the queued blocks, and all that they lead to.
void marker_finish(Marker *marker);

// Visits the live blocks that are not known to be reachable.
void marker_each_doubtful(Marker *marker,
                          void (*visit)(Marker *marker, Puddle *puddle, size_t index, void *context),
                          void *context);

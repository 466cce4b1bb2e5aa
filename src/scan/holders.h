// Who holds the reachable blocks. As the scan follows pointers it keeps a tree of links, each of
// which stands for the blocks of one site that were reached through one chain of sites from a root.
// Link 0 means "not known", and takes whatever there is no room for.
#pragma once

#include "base/numbers.h"
#include "snapshot/capture.h"

typedef struct {
    uint32_t parent;
    uint32_t site; // the ledger's; 0 for a root
    uint32_t root;
    uint32_t row;    // in the snapshot, once it is there
    uintptr_t where; // a global's address, or a thread's id
    Amount held;
} Link;

// From a link and a tally to the link for that tally's blocks.
typedef struct {
    uint64_t key;
    uint32_t link;
    uint32_t lead; // in a vote, which has a tally alone as its key: how far `link` is ahead
} Step;

typedef struct {
    Link *links;
    size_t count;
    size_t limit;
    Step *steps;
    size_t step_count;
    unsigned step_log2;
    uint32_t plain_roots[ROOT_KINDS];
    Arena *arena;
} Holders;

// Sized for a heap with this many live blocks. False if memory ran out.
bool holders_init(Holders *holders, uint64_t block_count, Arena *arena);

// `where` may be 0, and is dropped when room runs short.
uint32_t holders_root(Holders *holders, RootKind root, uintptr_t where);

uint32_t holders_add_step(Holders *holders, uint32_t parent, uint32_t tally);

FAST_PATH Step *holders_find_step(const Holders *holders, uint64_t key) {
    size_t mask = ((size_t)1 << holders->step_log2) - 1;
    size_t at = hash_step(0, key) >> (64 - holders->step_log2);
    while (holders->steps[at].key != key && holders->steps[at].key != 0) {
        at = (at + 1) & mask;
    }
    return &holders->steps[at];
}

// Counts a block that was reached through `parent`, and returns its link.
FAST_PATH uint32_t holders_count(Holders *holders, uint32_t parent, uint32_t tally, size_t size) {
    if (parent == 0) {
        return 0;
    }
    Step *step = holders_find_step(holders, (uint64_t)parent << 32 | tally);
    uint32_t link = step->key != 0 ? step->link : holders_add_step(holders, parent, tally);
    holders->links[link].held.bytes += size;
    holders->links[link].held.blocks++;
    return link;
}

// A possibly lost block is read in a later phase, when the way to it is forgotten. So the interior
// pointers to a tally's blocks vote, and all of those blocks are put down to the winner.
void holders_vote(Holders *holders, uint32_t parent, uint32_t tally);

static inline uint32_t holders_elected(const Holders *holders, uint32_t tally) {
    return holders_find_step(holders, tally)->link;
}

// Gives the sites that hold most their chains. The holders are used up by that.
void holders_publish(Holders *holders, Capture *capture);

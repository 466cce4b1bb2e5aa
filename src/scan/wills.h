// Who answers for the blocks that a fork child inherits. The process that allocated them does, for
// as long as it lives. When it ends, it leaves a will in memory that it shares with its children:
// the sites at which it has reported losses. From then on a child answers for the inherited blocks
// of every other site. So a daemon's leak is found though its first process made the block, a leak
// from before the fork is reported once, and a child whose parent lives need not scan the parent's
// heap.
#pragma once

#include <stdint.h>

// Call before a fork, and then in the child once its own counts have begun. The parent opens its
// will again.
void wills_prepare_fork(void);
void wills_follow_fork(void);

// In a child that Puddle cannot follow.
void wills_forget(void);

typedef enum {
    WILL_OPEN,    // the process lives, or ended without a scan
    WILL_PENDING, // it is in its last scan, or in fork, after which a daemon's parent ends at once
    WILL_SEALED,
} WillState;

void wills_set_state(WillState state);
void wills_note_loss(uint32_t site);

// The first tally whose blocks this process answers for. It waits a while for an ancestor that is
// ending, or that has hardly run since its fork and so may be about to.
uint32_t wills_first_answered_tally(void);

// True if an ancestor may have reported blocks of that site.
bool wills_mention(uint32_t site);

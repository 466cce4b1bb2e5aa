// The puddles that a fork child has not written. They hold no pointer to its own blocks and no
// damage of its making, so its reports need not read them.
//
// The kernel's page map shows them: a page that is still shared with another process has not been
// written since the fork, unless this process has forked again.
#pragma once

#include "heap/puddle.h"
#include "os/mappings.h"

// Call before a fork, and then in a child that counts afresh.
void unwritten_prepare_fork(void);
void unwritten_follow_fork(void);

// For the reporter, before each pass over the puddles. False if it cannot be known which they are.
bool unwritten_begin(const AddressSpace *space);

// Only after unwritten_begin has returned true.
bool unwritten_includes(const AddressSpace *space, const Puddle *puddle);

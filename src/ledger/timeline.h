// The heap's size over time, in bounded space: when the points run out, the one that tells least
// makes room. Points are taken by threads that use the heap, never by a timer.
//
// Every large change is announced here before it is made. The heap therefore stood still between
// one call and the next, and a pause is recorded as a point at each of its ends.
#pragma once

#include "ledger/ledger.h"

// Takes a point if one is due.
void timeline_advance(uint64_t now);

// In a fork child, which starts a timeline of its own.
void timeline_restart(void);

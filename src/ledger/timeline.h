// The heap's size over time, in bounded space: when the points run out, neighbours are merged and
// later ones are taken half as often. Points are taken by allocating threads, never by a timer.
#pragma once

#include "ledger/ledger.h"

// Takes a point if one is due.
void timeline_advance(uint64_t now);

// In a fork child, which starts a timeline of its own.
void timeline_restart(void);

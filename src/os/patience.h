// How long a report waits for something outside the process: a full pipe, a helper program. The
// program's signals are blocked meanwhile, so the wait has an end, which comes twenty times sooner
// once somebody has asked the process to stop.
#pragma once

#include <stdint.h>

#include "base/numbers.h"

#define PATIENCE_STEP (100 * MILLISECOND) // how often a wait asks again

// True if a wait of `limit` that has lasted `waited` should end. Both are in nanoseconds.
bool patience_is_over(uint64_t waited, uint64_t limit);

// Call with the signal that is ending the process.
void patience_note_ending(int number);

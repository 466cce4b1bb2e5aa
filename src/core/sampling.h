// Reading the clock costs as much as an allocation, so a thread does it only now and then: a pulse.
// Pulses drive the timeline and the host's periodic work, and some of them measure a block's
// lifetime.
#pragma once

#include "core/thread.h"

// Call when `until_pulse` has run out. Returns how many allocations this one stands for, or 0 if it
// is no sample.
uint32_t sampling_pulse(Thread *thread);

// The thread is about to take memory that it did not have at hand. A growing heap always passes
// here, even when the thread has slowed so that pulses are rare.
void sampling_note_growth(Thread *thread);

// Reading the clock costs as much as an allocation, so a thread does it only for a sample of them.
// That measures lifetimes, and drives the timeline and the host's periodic work.
#pragma once

#include "core/thread.h"

// Call when `until_sample` has run out. Returns how many allocations this one stands for.
uint32_t sampling_take(Thread *thread);

// Allocations that fail on purpose: those that `fail` chooses, and those that would take the live
// bytes past `heap_limit`. While either option is on, no thread uses the quick instances, which
// therefore need no test for them.
#pragma once

#include "core/request.h"
#include "core/thread.h"

extern INTERNAL bool failing_is_on;

// At the start, and again in a fork child. A process that does not report is not `allowed` to fail,
// since nothing would explain what became of it.
void failing_start(bool allowed);

// True if the thread's present call is to fail, which is then on record with its stack. `tally` is
// NULL in fast mode. `old_size` is that of the block being resized, or 0. Call it only if
// `failing_is_on`.
bool failing_refuses(Thread *thread, const Tally *tally, size_t size, size_t old_size);

// Corrects the live bytes that the limit goes by: down for a call that was not refused but has
// failed all the same, and up for an item of the program's own pool, which is counted without being
// asked for.
void failing_correct(int64_t bytes);

// The request that has just failed is about to be handed to a C++ runtime, which will make it once
// more before it throws. That attempt fails too, and is neither counted nor listed.
void failing_expect_repeat(void);

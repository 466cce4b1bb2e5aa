// Errors that a thread finds in the course of a call: completing them, logging them, and stopping
// the program if the user asked for that. Call with no lock held but the Threads'.
#pragma once

#include "core/damage.h"
#include "core/thread.h"

// Reports, as found by the current thread, and repairs.
extern INTERNAL const Inspection errors_inspection;

// Fills in where it was found, unless that is set.
void errors_report(Thread *thread, const Finding *finding);

void errors_report_misuse(Thread *thread, const char *detail);
// The same from outside any call on the heap. Sets errno.
void errors_report_api_misuse(const char *detail);

// The thread's call was given something other than the start of a live block.
void errors_report_bad_pointer(Thread *thread, const void *pointer);

// Whether the pointer is, or lately was, in Puddle's heap, or can be no allocator's at all.
bool errors_can_explain(const void *pointer);

// Notes that a puddle's blocks, all freed, are about to be forgotten. For a while a free of one of
// them is still known to be a second one.
void errors_remember_puddle(const Puddle *puddle);

// Reports a release whose family, size or alignment is not that of the block's allocation.
void errors_check_claim(Thread *thread, const Claim *claim, SizedBlock block);

// For a program with an operator new or delete of its own, which may use malloc and free.
void errors_allow_mismatches(void);

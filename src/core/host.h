// What core asks of the layer that embeds it, which defines these.
#pragma once

#include <stdint.h>

#include "base/rows.h"

typedef struct Thread Thread;

// A call has arrived before core_start. Returns once that has been tried.
void host_start(void);

// Called on a thread at its first call.
void host_thread_starts(void);

// Counts and logs an error whose sites and text are the ledger's. True unless a rule hides it.
// Called with no lock of the heap held.
bool host_record_error(const ErrorRow *error);

// Called when the dynamic loader allocates, in a mode that has sites.
void host_loader_allocates(void);

// Called now and then by allocating threads, with no lock of the heap held.
void host_pulse(uint64_t now);

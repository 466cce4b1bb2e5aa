// The site of a call that maps memory. Such a call may interrupt malloc, or come from a thread that
// has never allocated, so it uses no Thread and no trail.
#pragma once

#include "trace/walk.h"

// False if a lock that finding a site needs stays held: by the code that this call interrupted, or
// by a thread that the program has suspended.
bool mapping_sites_are_at_hand(void);

// The number of the site's row in ledger/mapped.h; 0 if there was no room.
uint32_t mapping_sites_find(Call call, Caller caller);

// Errors on their way to the ledger and the log.
#pragma once

#include "snapshot/snapshot.h"

// Counts an error whose sites and text are the ledger's, and writes it to the log if it is the
// first of its kind at its site. True unless a rule hides it. Call without the heap's locks.
bool error_log_record(const ErrorRow *error);

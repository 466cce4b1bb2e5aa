// Signals by name. libc's own table needs glibc 2.32.
#pragma once

#include "options/span.h"

// "SIGTERM", or NULL for a real-time or unknown signal.
const char *signal_name(uint64_t number);

// Reads TERM, SIGTERM, RTMIN+2, RTMAX-1 or a number.
bool signal_parse(Span text, uint64_t *number);

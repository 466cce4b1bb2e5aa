// Names the frames of a text log after the fact. It reads only the MODULE+0xOFFSET tokens and the
// `modules:` lists, so the log's wording is free to change.
#pragma once

#include "cli/names/namer.h"
#include "options/span.h"
#include "text/text.h"

bool log_names_is_log(Span text);

// Appends the log with every name that can be found, and otherwise as it is, but for control
// characters, which are escaped. Returns a snapshot whose notes say which modules gave no names.
const Snapshot *log_names_resolve(Buffer *out, Span log, Namer *namer);

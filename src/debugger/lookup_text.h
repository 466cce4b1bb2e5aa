// The answer to `puddle block`, with its stacks as the log writes them.
#pragma once

#include "debugger/lookup.h"
#include "text/text.h"

void lookup_text(Buffer *out, const Pieces *found, const Snapshot *snapshot,
                 const TextStyle *style);

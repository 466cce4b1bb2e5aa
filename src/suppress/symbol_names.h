// The parts of a symbol's name that change from build to build, or from tool to tool.
#pragma once

#include "options/span.h"

// Drops the version, as in realpath@@GLIBC_2.3, and what marks a compiler's copy of a function, as
// in parse.constprop.0 or parse.cold. In a pattern, ".*" stands for such a mark.
Span symbol_stem(Span name);

// True for a piece that the compiler split off a function, which the rest of it may call.
bool symbol_is_part(Span name);

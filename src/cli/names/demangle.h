// From the name that the linker knows to the one that the programmer wrote.
#pragma once

#include "os/arena.h"

bool is_mangled(const char *symbol);

// Demangles C++ and Rust, and drops what compilers append to clones and local variables
// (".isra.0", ".cold", ".1"). A name that cannot be demangled is returned as it is.
const char *demangle(Arena *arena, const char *symbol);

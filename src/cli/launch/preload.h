// Finds the library that belongs to this command, and puts it in the environment.
#pragma once

#include "os/arena.h"

// Beside the command, as in a build, or in the library folder of its installed tree, wherever that
// now is. Dies if it is in neither.
const char *preload_find_library(Arena *arena);

// Puts the library first in LD_PRELOAD, and keeps the others. A path that the loader would split is
// replaced by a link, in `folder` if that has a plain path.
void preload_add_library(Arena *arena, const char *library, const char *folder);

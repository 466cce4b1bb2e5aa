// Other allocators in the process: the program's own malloc or operator new, and libc's malloc.
#pragma once

#include "base/compiler.h"

// False until start-up, and for good if the program replaces malloc or any C++ operator. Puddle's
// operators must then leave the work to the C++ library's, which know how to defer to those.
extern INTERNAL bool operators_are_ours;

void other_allocators_start(void);

bool malloc_is_ours(void);

// Whose operators new and delete a piece of code would call without Puddle. Puddle's stand in for
// those of a standard C++ runtime, and give way to any that the program or a plug-in defines.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "process/bindings.h"

// False until start-up, and for good if the program starts with a malloc or an operator of its
// own. Puddle's operators then leave the work to the runtime's, which know how to defer to those.
extern INTERNAL bool operators_are_ours;

// The linker names of all twenty.
extern INTERNAL const Redirections OPERATORS;

// Looks at the modules that the program starts with.
void operators_start(bool has_puddles_malloc);

// Looks at a module that dlopen has mapped and has yet to relocate.
void operators_note_plugin(const struct link_map *map);

typedef struct {
    const char *name;
    bool is_nothrow;
    void *remembered; // set only if it is the same for every caller, and cannot be unloaded
} Operator;

// The function that code at `caller` would have reached; NULL if it has no C++ runtime.
void *operators_without_puddle(Operator *form, uintptr_t caller);

// Calls the new handler of the caller's C++ runtime, which may throw. False if there is none.
bool operators_call_new_handler(uintptr_t caller);

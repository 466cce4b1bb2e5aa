// Other allocators in the process. One that comes before Puddle in the loader's search leaves the
// process unmeasured. The calls of those that come after it, libc's among them, lead to Puddle.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "os/pages.h"
#include "process/bindings.h"

// The calls that an allocator offers beyond the standard ones, by name.
typedef struct {
    const char *telltale; // the one by which the allocator is recognised
    const char *release;  // these three are for the blocks that it still makes itself
    const char *resize;
    const char *size;
    Redirections calls;
} ExtendedCalls;

// Defined in preload/extended_*.c.
extern INTERNAL const ExtendedCalls JEMALLOC, TCMALLOC, MIMALLOC;

void other_allocators_start(void);

bool malloc_is_ours(void);

extern INTERNAL Range loader_code;
void other_allocators_look_at_plugins(void);

// dlopen cannot be wrapped. But once it has mapped a plug-in, and before it binds the plug-in's
// references, it calls calloc for the table of symbol versions.
FAST_PATH void other_allocators_note_calloc(uintptr_t caller) {
    if (UNLIKELY(caller < loader_code.end && caller >= loader_code.start)) {
        other_allocators_look_at_plugins();
    }
}

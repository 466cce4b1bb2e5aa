// What Puddle knows of V8, the JavaScript engine of Node.
#pragma once

#include "trace/exports.h"

// V8's built-in functions lie in its module, but are generated code: they have frame pointers and
// no unwind tables.
static inline bool v8_is_in(const struct link_map *map) {
    return exports_address(map, "_ZN2v87Isolate10GetCurrentEv") != NULL;
}

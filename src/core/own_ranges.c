#include "core/own_ranges.h"

#include "core/ranges.h"
#include "heap/puddle.h"
#include "os/own_memory.h"
#include "trace/module.h"

void own_ranges_each(void (*visit)(Range range, void *context), void *context) {
    own_each_mapping(visit, context);
    ranges_each_own_mapping(visit, context);
    extents_each_mapping(visit, context);
    size_t cursor = 0;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (puddle->extent.basin == NULL) {
            uintptr_t base = (uintptr_t)puddle->extent.base;
            visit((Range){base, base + puddle->extent.size}, context);
        }
    }
    Module library;
    module_containing((uintptr_t)own_ranges_each, &library);
    for (size_t i = 0; i < library.segment_count; i++) {
        if (library.segments[i].p_type == PT_LOAD) {
            visit(module_segment_range(&library, &library.segments[i]), context);
        }
    }
}

// Which checks a call makes. There is one allocate, one release and one resize; each takes a Policy
// and is inlined where that is a constant, so a check that is off leaves no code behind. A mode is
// a preset of these switches, and core/presets.c has the instances.
#pragma once

#include "base/compiler.h"
#include "options/active.h"

typedef struct {
    bool has_sites; // and with them whole records, the new fill, and the checks on a release's call
    bool has_walls;
    bool has_freed_fill;
    bool has_quarantine;
    // A quick instance does the common case whole, or does nothing and returns false. It calls no
    // function on the way, so it has few registers to save and only its own frame to wipe.
    bool is_quick;
} Policy;

#define FAST_MODE ((Policy){})

FAST_PATH bool is_checking(void) {
    return active_options.mode != MODE_FAST;
}

// Watch mode is the preset without walls, freed fill or quarantine, with stacks for a sample.
FAST_PATH bool is_watching(void) {
    return active_options.mode == MODE_WATCH;
}

FAST_PATH bool has_walls(void) {
    return is_checking() && active_options.walls;
}

// Debug mode, with the switches that the user chose.
FAST_PATH Policy debug_mode(void) {
    return (Policy){.has_sites = true,
                    .has_walls = active_options.walls,
                    .has_freed_fill = active_options.fill_freed,
                    .has_quarantine = active_options.quarantine != 0};
}

FAST_PATH Policy active_policy(void) {
    return is_checking() ? debug_mode() : FAST_MODE;
}

FAST_PATH Policy quickly(Policy policy) {
    policy.is_quick = true;
    return policy;
}

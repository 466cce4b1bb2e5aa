// Puts Python's frames among the native ones of a walk, and remembers the tallies that result.
//
// A trail cannot stand for such a stack, since the same native frames run any Python code. So its
// trail gives only a digest of the native frames. That and a hash of the Python frames' instruction
// pointers then find the tally, with no walk and no look at a name.
#pragma once

#include "trace/cpython.h"
#include "trace/walk.h"

// For each module that a stack first passes through, whose row in the ledger is given. One thread
// at a time.
void python_stacks_meet(const struct link_map *map, uint32_t row);

typedef enum {
    PYTHON_NO_FRAMES,
    PYTHON_FRAMES,
    PYTHON_FRAMES_THIS_TIME, // the tally must not be remembered
} PythonFrames;

// Adds the frames that the walk's native ones are running, each just outside the one that runs it.
PythonFrames python_stacks_weave(Walk *walk);

// Tells a walk's native frames from the few others that have the same caller and anchors.
uint32_t python_stacks_digest(const Walk *walk);

// The tally for this thread's present Python frames, or 0 if it takes a walk to tell. `seed` stands
// for whatever else the tally depends on.
uint32_t python_stacks_recall(uint64_t seed);
void python_stacks_remember(uint64_t seed, uint32_t tally);

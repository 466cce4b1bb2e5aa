// What a CPython code object says about a frame: its function, file and line.
#pragma once

#include "trace/cpython_frames.h"

// Whether the frame's code object is whole. Early releases of 3.11 destroy it while the frame is
// still in the list. The functions below need a whole one.
bool cpython_code_is_whole(const CpythonCursor *cursor, CpythonStep step);

// False while the frame is being set up. As in a traceback, that counts as part of the call.
bool cpython_code_has_begun(CpythonStep step);

// A hash of everything that the frame's function, file and line depend on.
uint64_t cpython_code_hash(CpythonStep step);

// In UTF-8, or in a file's own bytes where those are not UTF-8. Longer texts are cut.
typedef struct {
    char function[512];
    char file[3584];
} CpythonNames;

void cpython_code_names(uintptr_t code, CpythonNames *names);

// 0 if the instruction belongs to no line.
uint32_t cpython_code_line(CpythonStep step);

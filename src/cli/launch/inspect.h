// Tells from a program's file, before it runs, whether preloading can measure it.
#pragma once

#include "os/arena.h"

typedef struct {
    int start_error; // ENOENT if there is no such program, which is best known before any change
    const char *obstacle; // why it cannot be measured, as a clause; NULL if nothing is in the way
    bool rejects_preload; // the program would fail or complain, so it must run without the library
    bool stays_silent;    // no process will tell the run of the obstacle
} Inspection;

// Looks `program` up as execvp does, and follows #! lines, also through env.
Inspection inspect_program(Arena *arena, const char *program);

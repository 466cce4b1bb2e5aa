// Gives each of several runs of a program the same standard input. A file is read afresh. What the
// first run takes from a pipe is kept for the others. A terminal is replaced by /dev/null.
#pragma once

#include <sys/types.h>

#include "os/arena.h"

typedef struct {
    const char *path; // if the input is a file; otherwise NULL
    off_t start;      // in that file
    int copy;         // if it is a pipe or a socket, a file in memory; otherwise -1
} SameInput;

SameInput same_input_find(Arena *arena);

// Sets this process's standard input, for a program to inherit. A thread may go on feeding it.
void same_input_connect(const SameInput *input, bool is_first_run);

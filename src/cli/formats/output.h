// What every format has while it writes: the file, and memory that lasts until it is done.
// Failures are remembered and reported once, at the end, so the writers need not check each step.
#pragma once

#include <stdio.h>

#include "snapshot/buffer.h"

typedef struct {
    FILE *file;
    Arena arena;
    Buffer scratch;
    int error; // the first errno, or 0
} Output;

void output_start(Output *output, FILE *file);

void output_write(Output *output, const void *bytes, size_t size);

// Empties the buffer in which text is put together, and returns it.
Buffer *output_scratch(Output *output);

// What the scratch buffer holds; never NULL.
const char *output_scratch_text(const Output *output);

void output_write_scratch(Output *output);

void output_fail(Output *output, int error);

// Releases the memory. False, with errno set, if anything failed.
bool output_finish(Output *output);

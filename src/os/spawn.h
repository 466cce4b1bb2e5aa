// Helper processes that the program cannot notice: no SIGCHLD, nothing for its wait calls to find,
// no fork handlers, none of its descriptors. Call with signals blocked.
#pragma once

#include <stddef.h>

#include "os/arena.h"

// Runs `function` in a process that shares this one's memory and has its own copy of the
// descriptors, and waits for it. False if it could not be started.
bool spawn_apart(void (*function)(void *), void *argument, Arena *arena);

// Runs a program with an empty environment and `input` on its stdin, for a bounded time. Returns
// what it wrote to stdout, or NULL.
char *spawn_filter(const char *const arguments[], const void *input, size_t input_size,
                   Arena *arena, size_t *output_size);

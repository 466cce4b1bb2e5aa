// The words that the program has left with the kernel, to be handed back with an event: epoll's
// data and a timer's value. Often they are the only pointer to a block.
#pragma once

#include <stdint.h>

#include "os/arena.h"

// Calls `visit` for each that /proc shows.
void kernel_words_each(Arena *arena, void (*visit)(uintptr_t word, void *context), void *context);

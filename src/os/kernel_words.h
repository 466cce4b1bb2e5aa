// The words that the program has left with the kernel, to be handed back with an event: epoll's
// data, a timer's value and a request to io_uring. Often they are the only pointer to a block.
#pragma once

#include <stdint.h>

#include "os/arena.h"
#include "os/mappings.h"

// Calls `visit` for each that /proc shows, or that is still in one of io_uring's queues.
void kernel_words_each(const AddressSpace *space, Arena *arena,
                       void (*visit)(uintptr_t word, void *context), void *context);

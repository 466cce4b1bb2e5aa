// Where the scan begins: the threads' registers, and all writable or anonymous memory that is
// neither Puddle's own, nor the heap, nor a dead part of a stack.
#pragma once

#include "scan/live_threads.h"
#include "scan/scanner.h"

// Visits all that the roots lead to. Globals go first, since a chain from one says most. False if
// memory ran out.
bool roots_scan(Scanner *scanner, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena);

// Hands the words of the same roots to `visit` in place of a scanner, in runs that can be read.
bool roots_each(const AddressSpace *space, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena, void (*visit)(Range words, void *context), void *context);

// Where the scan begins: the threads' registers, and all writable or anonymous memory that is
// neither Puddle's own, nor the heap, nor a dead part of a stack.
#pragma once

#include "scan/live_threads.h"
#include "scan/scanner.h"

// Visits all that the roots lead to. Globals go first, since a chain from one says most. False if
// memory ran out.
bool roots_scan(Scanner *scanner, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena);

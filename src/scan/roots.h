// Where the scan begins: the threads' registers, and all writable or anonymous memory that is
// neither Puddle's own, nor the heap, nor a dead part of a stack.
#pragma once

#include "scan/live_threads.h"
#include "scan/marker.h"

// Marks all that the roots lead to. Globals go first, since a chain from one says most. False if
// memory ran out.
bool roots_mark(Marker *marker, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena);

#include "core/foreign.h"

ForeignHeap foreign_heap;

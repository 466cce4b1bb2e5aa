// Checks the heap's structures against each other, for tests. No other thread may be using it.
#pragma once

#include "heap/cache.h"

// NULL if all is well, or else a sentence that says what is not.
const char *heap_validate(void);
const char *cache_validate(const Cache *cache);

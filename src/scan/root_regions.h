// Memory that the program has declared to be a root. Writable memory is one anyway.
#pragma once

#include "os/pages.h"

#define ROOT_REGION_LIMIT 1024

// Beyond the limit, regions are not recorded.
void root_regions_add(Range region);
void root_regions_remove(Range region);
void root_regions_each(void (*visit)(Range region, void *context), void *context);

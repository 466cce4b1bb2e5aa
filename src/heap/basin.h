// A basin is one mapping of up to 64 granules, handed out in runs and tracked in two bit masks.
// Pages are returned without unmapping parts of it, so the number of mappings stays low.
// The caller holds the extents' lock.
#pragma once

#include "heap/extent.h"

#define BASIN_GRANULES 64

// Fails if no basin has such a run free.
bool basin_take(Extent *extent, ExtentRequest request, bool *is_dirty);

// Maps a basin with room for the request.
bool basin_add(ExtentRequest request);

// True if that led to memory being returned to the system.
bool basin_give_back(Extent extent);

bool basin_resize(Extent *extent, size_t size);

// For a basin whose pages are being purged: the kernel would fill the holes in a huge page again.
void basin_give_up_huge_pages(Basin *basin);

bool basins_trim(void);
size_t basins_in_use(void);
size_t basins_kept(void);
void basins_each_mapping(void (*visit)(Range mapping, void *context), void *context);

// Runs of granules: the memory that puddles are made of. Short runs are cut from basins; a long one
// is a mapping of its own, which can be remapped rather than copied.
#pragma once

#include <stddef.h>

#include "os/lock.h"
#include "os/pages.h"

#define GRANULE_LOG2 16
#define GRANULE ((size_t)1 << GRANULE_LOG2)

typedef struct Basin Basin;

typedef struct {
    char *base;
    size_t size;
    Basin *basin;   // NULL for a mapping of its own
    size_t surplus; // of such a mapping: a tail that nobody asked for, and that was not cut off
} Extent;

// Dense and sparse extents never share a basin: small slots gain from huge pages, while the
// untouched pages of bigger blocks must stay untouched.
typedef enum { EXTENT_DENSE, EXTENT_SPARSE, EXTENT_USES } ExtentUse;

typedef struct {
    size_t size; // a multiple of GRANULE; the extent may be longer
    ExtentUse use;
    size_t alignment; // if above GRANULE, base + GRANULE is a multiple of it
    bool may_have_surplus;
} ExtentRequest;

// `*is_dirty` says whether it may hold anything but zeros.
bool extent_take(Extent *extent, ExtentRequest request, bool *is_dirty);
void extent_give_back(Extent extent, bool is_dirty);

// Changes the size where it lies.
bool extent_resize(Extent *extent, size_t size);

// Moves a mapping of its own to a place with room for `size`, without copying.
bool extent_remap(Extent *extent, size_t size);

// Whether a mapping of its own would keep its pages, were it given back now.
bool extent_is_worth_keeping(Extent extent);

// Empties a mapping of its own, which then reads as zeros. If they are kept, its pages serve later
// requests.
bool extent_hollow(Extent *extent, bool keeps_pages);

// Gives back some pages of an extent that stays in use. True if they now read as zeros.
bool extent_purge(Extent extent, Range pages);

// Returns all free memory to the system. True if there was any.
bool extents_trim(void);

// Visits the memory that no puddle has: whole basins, and spare mappings. Takes no lock.
void extents_each_mapping(void (*visit)(Range mapping, void *context), void *context);

// Free bytes that may still be in memory.
size_t extents_kept(void);

// Bytes that were ever handed out on pages that the system had yet to supply.
size_t extents_fresh_total(void);
void extents_note_fresh(size_t size);

// Bytes of basins that are in use.
size_t extents_in_basins(void);

void extents_each_lock(LockAction *action);

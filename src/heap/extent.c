#include "heap/extent.h"

#include "base/compiler.h"
#include "heap/basin.h"
#include "heap/retention.h"
#include "os/own_memory.h"

#define LONGEST_IN_BASIN (BASIN_GRANULES / 2 * GRANULE + GRANULE)
#define SPARE_LIMIT 16
#define SURPLUS_LIMIT (64 * MIB)

static Lock lock;
static size_t fresh_total;

// Mappings of their own that were given back and still have their pages, oldest first.
static Extent spares[SPARE_LIMIT];
static size_t spare_count;
static Retention retention = {.limit = SIZE_MAX};

static size_t total_surplus; // of the extents that are in use

static void forget_surplus(Extent *extent) {
    if (extent->surplus != 0) {
        ATOMIC_ADD(total_surplus, -extent->surplus);
        extent->surplus = 0;
    }
}

static Extent remove_spare(size_t index) {
    Extent spare = spares[index];
    for (spare_count--; index < spare_count; index++) {
        spares[index] = spares[index + 1];
    }
    retention.kept -= spare.size;
    return spare;
}

static void unmap_oldest_spare(void) {
    Extent spare = remove_spare(0);
    retention_note_returned(&retention, spare.size);
    pages_unmap(spare.base, spare.size);
}

static void add_spare(Extent extent) {
    if (spare_count == SPARE_LIMIT) {
        unmap_oldest_spare();
    }
    spares[spare_count++] = extent;
    retention.kept += extent.size;
    while (retention.kept > retention_allowance(&retention, 0)) {
        unmap_oldest_spare();
    }
}

// Chooses the smallest spare mapping that is large enough, or else the largest.
static size_t best_spare(size_t size) {
    size_t best = 0;
    for (size_t i = 1; i < spare_count; i++) {
        bool fits = spares[i].size >= size;
        if (spares[best].size >= size ? fits && spares[i].size <= spares[best].size
                                      : spares[i].size >= spares[best].size) {
            best = i;
        }
    }
    return best;
}

// The pieces of a mapping are never joined again, so each cut means that a later, larger request
// faults its pages in. A block may therefore have twice its size, and a few may have more.
static void cut_if_wasteful(Extent *spare, size_t size, bool may_have_surplus) {
    size_t excess = spare->size - MIN(size, spare->size);
    if (excess < MAX(size, LONGEST_IN_BASIN)) {
        return;
    }
    size_t affordable = MIN(retention_allowance(&retention, 0), SURPLUS_LIMIT);
    if (may_have_surplus && LOAD_RELAXED(total_surplus) + excess <= affordable) {
        spare->surplus = excess;
        ATOMIC_ADD(total_surplus, excess);
    } else {
        add_spare((Extent){.base = spare->base + size, .size = excess});
        spare->size = size;
    }
}

static bool take_spare(Extent *extent, ExtentRequest request) {
    size_t size = request.size;
    lock_acquire(&lock);
    *extent = spare_count != 0 ? remove_spare(best_spare(size)) : (Extent){0};
    if (extent->size < size) {
        retention.limit = pages_limit();
    }
    cut_if_wasteful(extent, size, request.may_have_surplus);
    retention_note_fresh(&retention, size - MIN(size, extent->size));
    lock_release(&lock);

    if (extent->size == 0) {
        return false;
    }
    if (extent->size >= size || extent_resize(extent, size) || extent_remap(extent, size)) {
        return true;
    }
    pages_unmap(extent->base, extent->size);
    return false;
}

static bool take_once(Extent *extent, ExtentRequest request, bool *is_dirty) {
    if (request.size > LONGEST_IN_BASIN || request.alignment > GRANULE) {
        *is_dirty = request.alignment <= GRANULE && take_spare(extent, request);
        if (!*is_dirty) {
            char *base = pages_map_aligned(request.size, MAX(request.alignment, GRANULE), GRANULE);
            *extent = (Extent){.base = base, .size = request.size};
        }
        return extent->base != NULL;
    }
    lock_acquire(&lock);
    bool taken = basin_take(extent, request, is_dirty);
    if (!taken) {
        // Demand has moved to small blocks, so let spare memory follow it.
        if (request.use == EXTENT_DENSE && spare_count != 0) {
            unmap_oldest_spare();
        }
        taken = basin_add(request) && basin_take(extent, request, is_dirty);
    }
    lock_release(&lock);
    return taken;
}

bool extent_take(Extent *extent, ExtentRequest request, bool *is_dirty) {
    bool is_taken = take_once(extent, request, is_dirty) ||
                    (extents_trim() && take_once(extent, request, is_dirty));
    if (is_taken && !*is_dirty) {
        extents_note_fresh(extent->size);
    }
    return is_taken;
}

void extent_give_back(Extent extent, bool is_dirty) {
    forget_surplus(&extent);
    if (extent.basin == NULL && !is_dirty) {
        pages_unmap(extent.base, extent.size);
        return;
    }
    bool has_shrunk = false;
    lock_acquire(&lock);
    if (extent.basin != NULL) {
        has_shrunk = basin_give_back(extent);
    } else {
        add_spare(extent);
    }
    lock_release(&lock);
    if (has_shrunk) {
        own_trim();
    }
}

bool extent_resize(Extent *extent, size_t size) {
    if (extent->basin != NULL) {
        lock_acquire(&lock);
        bool resized = size <= BASIN_GRANULES * GRANULE && basin_resize(extent, size);
        lock_release(&lock);
        return resized;
    }
    if (!pages_resize(extent->base, extent->size, size)) {
        return false;
    }
    forget_surplus(extent);
    extent->size = size;
    return true;
}

bool extent_remap(Extent *extent, size_t size) {
    char *moved = pages_move(extent->base, extent->size, size, MOVE_MAPPING);
    if (moved == NULL && size > extent->size && pages_limit() != SIZE_MAX) {
        moved = pages_grow_tightly(extent->base, extent->size, size, GRANULE);
    }
    if (moved != NULL) {
        forget_surplus(extent);
        *extent = (Extent){.base = moved, .size = size};
    }
    return moved != NULL;
}

bool extent_is_worth_keeping(Extent extent) {
    lock_acquire(&lock);
    bool is_worth_keeping = extent.size <= retention_allowance(&retention, 0);
    lock_release(&lock);
    return is_worth_keeping;
}

bool extent_hollow(Extent *extent, bool keeps_pages) {
    forget_surplus(extent);
    char *moved =
        keeps_pages ? pages_move(extent->base, extent->size, extent->size, MOVE_CONTENTS) : NULL;
    if (moved != NULL) {
        extent_give_back((Extent){.base = moved, .size = extent->size}, true);
        return true;
    }
    lock_acquire(&lock);
    retention_note_returned(&retention, extent->size);
    lock_release(&lock);
    return pages_purge(extent->base, extent->size);
}

bool extent_purge(Extent extent, Range pages) {
    lock_acquire(&lock);
    basin_give_up_huge_pages(extent.basin);
    lock_release(&lock);
    return pages_purge((void *)pages.start, pages.end - pages.start);
}

bool extents_trim(void) {
    lock_acquire(&lock);
    bool had_spares = spare_count != 0;
    while (spare_count != 0) {
        unmap_oldest_spare();
    }
    bool had_dirty = basins_trim();
    lock_release(&lock);
    own_trim();
    return had_spares || had_dirty;
}

void extents_each_mapping(void (*visit)(Range mapping, void *context), void *context) {
    basins_each_mapping(visit, context);
    for (size_t i = 0; i < spare_count; i++) {
        uintptr_t base = (uintptr_t)spares[i].base;
        visit((Range){base, base + spares[i].size}, context);
    }
}

size_t extents_kept(void) {
    return basins_kept() + LOAD_RELAXED(retention.kept);
}

void extents_note_fresh(size_t size) {
    ATOMIC_ADD(fresh_total, size);
}

size_t extents_fresh_total(void) {
    return LOAD_RELAXED(fresh_total);
}

size_t extents_in_basins(void) {
    lock_acquire(&lock);
    size_t in_use = basins_in_use();
    lock_release(&lock);
    return in_use;
}

void extents_each_lock(LockAction *action) {
    action(&lock);
}

#include "heap/basin.h"

#include "base/compiler.h"
#include "heap/retention.h"
#include "os/own_memory.h"

// Under `ulimit -v` a basin is smaller, so that its unused part leaves the program its addresses.
#define BASIN_OF_LIMIT_ONE_IN 256

typedef uint64_t Granules; // one bit each

typedef struct Family Family;

struct Basin {
    char *base; // NULL while this record is spare
    size_t size;
    Granules free;
    Granules dirty; // free, and perhaps still in memory
    unsigned longest_run;
    bool has_huge_pages;
    Family *family;
    Basin *next; // among those with the same longest run, or among the spare records
    Basin *previous;
    Basin *next_record; // every record ever made, for readers without the lock
};

struct Family {
    Basin *by_longest_run[BASIN_GRANULES + 1];
    size_t in_use;
    size_t basin_count;
    Retention retention;
};

static Family families[EXTENT_USES];
static Basin *spare_records;
static Basin *all_records;

static Granules run_mask(size_t first, size_t count) {
    return (count == BASIN_GRANULES ? ~(Granules)0 : ((Granules)1 << count) - 1) << first;
}

static size_t bytes_in(Granules granules) {
    return (size_t)__builtin_popcountll(granules) * GRANULE;
}

static size_t first_granule(const Extent *extent) {
    return (size_t)(extent->base - extent->basin->base) / GRANULE;
}

// The granules at which `count` set bits in a row begin.
static Granules run_starts(Granules granules, size_t count) {
    for (size_t have = 1; have < count; have += MIN(have, count - have)) {
        granules &= granules >> MIN(have, count - have);
    }
    return granules;
}

static size_t run_length(Granules granules, size_t first) {
    Granules gaps = ~(granules >> first);
    return gaps == 0 ? BASIN_GRANULES : (size_t)__builtin_ctzll(gaps);
}

static void unlist(Basin *basin) {
    *(basin->previous != NULL ? &basin->previous->next
                              : &basin->family->by_longest_run[basin->longest_run]) = basin->next;
    if (basin->next != NULL) {
        basin->next->previous = basin->previous;
    }
}

static void enlist(Basin *basin) {
    basin->longest_run = 0;
    for (Granules rest = basin->free; rest != 0;) {
        size_t first = (size_t)__builtin_ctzll(rest);
        size_t length = run_length(rest, first);
        basin->longest_run = MAX(basin->longest_run, (unsigned)length);
        rest &= ~run_mask(first, length);
    }
    Basin **list = &basin->family->by_longest_run[basin->longest_run];
    basin->previous = NULL;
    basin->next = *list;
    if (*list != NULL) {
        (*list)->previous = basin;
    }
    *list = basin;
}

// Returns whether any of the run was dirty.
static bool occupy(Basin *basin, Granules run) {
    Family *family = basin->family;
    Granules dirty = run & basin->dirty;
    family->in_use += bytes_in(run);
    family->retention.kept -= bytes_in(dirty);
    retention_note_fresh(&family->retention, bytes_in(run & ~dirty));
    unlist(basin);
    basin->free &= ~run;
    basin->dirty &= ~run;
    enlist(basin);
    return dirty != 0;
}

// The fullest basin that fits, so that the emptier ones can drain; but one nearby that has the run
// still in memory is better.
static Basin *choose_basin(const Family *family, size_t count) {
    const int candidate_limit = 8;
    Basin *fullest = NULL;
    int candidates = 0;
    for (size_t longest = count; longest <= BASIN_GRANULES; longest++) {
        for (Basin *basin = family->by_longest_run[longest]; basin != NULL; basin = basin->next) {
            if (run_starts(basin->dirty, count) != 0) {
                return basin;
            }
            fullest = fullest != NULL ? fullest : basin;
            if (++candidates == candidate_limit || family->retention.kept == 0) {
                return fullest;
            }
        }
    }
    return fullest;
}

bool basin_take(Extent *extent, ExtentRequest request, bool *is_dirty) {
    size_t count = request.size / GRANULE;
    Basin *basin = choose_basin(&families[request.use], count);
    if (basin == NULL) {
        return false;
    }
    Granules starts = run_starts(basin->dirty, count);
    size_t first = (size_t)__builtin_ctzll(starts != 0 ? starts : run_starts(basin->free, count));
    *is_dirty = occupy(basin, run_mask(first, count));
    *extent = (Extent){.base = basin->base + first * GRANULE, .size = request.size, .basin = basin};
    return true;
}

static Basin *spare_record(void) {
    if (spare_records == NULL) {
        spare_records = own_allocate(sizeof *spare_records);
        if (spare_records != NULL) {
            spare_records->next_record = all_records;
            STORE_RELEASE(all_records, spare_records);
        }
    }
    return spare_records;
}

bool basin_add(ExtentRequest request) {
    Family *family = &families[request.use];
    Basin *basin = spare_record();
    if (basin == NULL) {
        return false;
    }
    family->retention.limit = pages_limit();
    size_t share = round_down(family->retention.limit / BASIN_OF_LIMIT_ONE_IN, GRANULE);
    size_t size = MIN(MAX(share, request.size), BASIN_GRANULES * GRANULE);
    // A family's first basin is in ordinary pages, so that a small process stays small.
    bool wants_huge_pages =
        request.use == EXTENT_DENSE && family->basin_count != 0 && size % HUGE_PAGE_SIZE == 0;
    char *base = pages_map_aligned(size, wants_huge_pages ? HUGE_PAGE_SIZE : GRANULE, 0);
    if (base == NULL) {
        size = request.size;
        base = pages_map_aligned(size, GRANULE, 0);
    } else if (wants_huge_pages) {
        pages_prefer_huge(base, size);
    }
    if (base == NULL) {
        return false;
    }
    spare_records = basin->next;
    basin->size = size;
    basin->free = run_mask(0, size / GRANULE);
    basin->dirty = 0;
    basin->has_huge_pages = wants_huge_pages;
    basin->family = family;
    STORE_RELEASE(basin->base, base);
    family->basin_count++;
    enlist(basin);
    return true;
}

static void forget_dirty(Basin *basin, Granules granules) {
    basin->dirty &= ~granules;
    basin->family->retention.kept -= bytes_in(granules);
    retention_note_returned(&basin->family->retention, bytes_in(granules));
}

void basin_give_up_huge_pages(Basin *basin) {
    if (basin->has_huge_pages) {
        basin->has_huge_pages = false;
        pages_avoid_huge(basin->base, basin->size);
    }
}

static void return_to_system(Basin *basin) {
    if (bytes_in(basin->free) == basin->size) {
        char *base = basin->base;
        forget_dirty(basin, basin->dirty);
        unlist(basin);
        basin->family->basin_count--;
        pages_unmap(base, basin->size);
        STORE_RELEASE(basin->base, NULL);
        basin->next = spare_records;
        spare_records = basin;
        return;
    }
    for (Granules rest = basin->dirty; rest != 0;) {
        size_t first = (size_t)__builtin_ctzll(rest);
        size_t length = run_length(rest, first);
        rest &= ~run_mask(first, length);
        basin_give_up_huge_pages(basin);
        if (pages_purge(basin->base + first * GRANULE, length * GRANULE)) {
            forget_dirty(basin, run_mask(first, length));
        }
    }
}

// Emptiest basins first.
static void trim_family(Family *family, size_t target) {
    for (size_t longest = BASIN_GRANULES; longest > 0; longest--) {
        for (Basin *next = family->by_longest_run[longest]; next != NULL;) {
            Basin *basin = next;
            next = basin->next;
            if (target != 0 && family->retention.kept <= target) {
                return;
            }
            return_to_system(basin);
        }
    }
}

static bool vacate(Basin *basin, Granules run) {
    Family *family = basin->family;
    family->in_use -= bytes_in(run);
    family->retention.kept += bytes_in(run);
    unlist(basin);
    basin->free |= run;
    basin->dirty |= run;
    enlist(basin);

    size_t limit = retention_allowance(&family->retention, family->in_use);
    if (family->retention.kept <= limit) {
        return false;
    }
    trim_family(family, limit / 2);
    // Locked pages cannot be purged: do not try again at every release.
    if (family->retention.kept > limit / 2) {
        family->retention.learned = 2 * family->retention.kept;
    }
    return true;
}

bool basin_give_back(Extent extent) {
    return vacate(extent.basin, run_mask(first_granule(&extent), extent.size / GRANULE));
}

bool basin_resize(Extent *extent, size_t size) {
    size_t first = first_granule(extent);
    size_t have = extent->size / GRANULE;
    size_t want = size / GRANULE;
    if (want < have) {
        vacate(extent->basin, run_mask(first + want, have - want));
    } else if (want > have) {
        if (first + want > BASIN_GRANULES ||
            run_length(extent->basin->free, first + have) < want - have) {
            return false;
        }
        occupy(extent->basin, run_mask(first + have, want - have));
    }
    extent->size = size;
    return true;
}

size_t basins_in_use(void) {
    return families[EXTENT_DENSE].in_use + families[EXTENT_SPARSE].in_use;
}

size_t basins_kept(void) {
    return LOAD_RELAXED(families[EXTENT_DENSE].retention.kept) +
           LOAD_RELAXED(families[EXTENT_SPARSE].retention.kept);
}

bool basins_trim(void) {
    size_t before = basins_kept();
    for (size_t use = 0; use < EXTENT_USES; use++) {
        trim_family(&families[use], 0);
    }
    return basins_kept() < before;
}

void basins_each_mapping(void (*visit)(Range mapping, void *context), void *context) {
    for (Basin *basin = LOAD_ACQUIRE(all_records); basin != NULL; basin = basin->next_record) {
        uintptr_t base = (uintptr_t)LOAD_ACQUIRE(basin->base);
        if (base != 0) {
            visit((Range){base, base + basin->size}, context);
        }
    }
}

// Memory that Puddle did not hand out, as ranges with a site: the program's mappings in one table,
// and the items of its pools in another. A table only stores and orders its rows. They may overlap,
// nest, be empty or share a start; what that means is for the table's user to say.
//
// Rows never move, and a row counts from the moment that it has a site. A report can therefore list
// them with no lock, whatever a stopped thread was doing. They lie where the leak scan does not
// look. Changing a table takes no lock but its own, and each search takes O(log n) steps.
#pragma once

#include "base/sort.h"
#include "os/arena.h"
#include "os/lock.h"
#include "os/pages.h"

typedef struct RangeRow {
    uintptr_t start; // rows are ordered by this and then by `tag`; neither may change in place
    uintptr_t tag;   // the user's: an item's pool, a mapping's serial number
    size_t size;
    uint32_t site;                // the ledger's; never 0
    uint32_t extra;               // the user's
    struct RangeRow *children[2]; // the table's
} RangeRow;

// A zeroed table is ready for use, and takes no memory until its first row.
typedef struct {
    Lock lock; // the user takes it around the calls that say so
    RangeRow *root;
    RangeRow *vacant;
    RangeRow *fresh; // the rest of the newest chunk
    RangeRow *past_fresh;
    size_t capacity;
    size_t count;
} RangeTable;

static inline Range range_of_row(const RangeRow *row) {
    return (Range){row->start, row->start + row->size};
}

// With the lock held. Adding copies `row`, and gives NULL if memory ran out.
RangeRow *ranges_add(RangeTable *table, RangeRow row);
void ranges_remove(RangeTable *table, RangeRow *row);

// With the lock held. Each gives NULL if there is no such row.
RangeRow *ranges_find(const RangeTable *table, uintptr_t start, uintptr_t tag);
RangeRow *ranges_first_from(const RangeTable *table, uintptr_t address);  // that starts there or on
RangeRow *ranges_last_before(const RangeTable *table, uintptr_t address); // that starts below it
RangeRow *ranges_next(const RangeTable *table, const RangeRow *row);

// With the lock held, in a table whose rows do not overlap each other. An empty row counts if it
// starts in the range.
RangeRow *ranges_first_overlapping(const RangeTable *table, Range range);

// Empties a table and frees its lock, for a fork child that copied it in the middle of a change.
void ranges_abandon(RangeTable *table);

// For reports, with no lock: the rows as they are now, each as its start and its address, in
// ascending order. NULL, with a count of 0, if memory ran out.
Ranked *ranges_list(const RangeTable *table, Arena *arena, size_t *count);

static inline RangeRow *ranges_listed_row(const Ranked *entry) {
    return (RangeRow *)entry->value;
}

// The memory in which one table keeps its rows, or all tables. These take no lock.
void ranges_each_chunk(const RangeTable *table, void (*visit)(Range chunk, void *context),
                       void *context);
void ranges_each_own_mapping(void (*visit)(Range mapping, void *context), void *context);

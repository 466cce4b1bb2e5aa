// A table is a treap: a search tree in which no row outranks its parent. A row's rank is a hash of
// its address, which keeps the tree shallow in whatever order ranges arrive.
#include "core/ranges.h"

#include "base/numbers.h"

#define CHUNK_LIMIT 256
#define SMALLEST_CHUNK (64 * KIB)

enum { EARLIER, LATER };

// Chunks come straight from the system, since a signal handler may add a row while the code that it
// interrupted holds the lock of os/own_memory.h.
typedef struct {
    const RangeTable *table; // NULL once it is abandoned
    RangeRow *rows;
    size_t size; // bytes; 0 until the rest is written
} Chunk;

static Chunk chunks[CHUNK_LIMIT];
static size_t chunk_count; // may pass the limit

static const Chunk *past_chunks(void) {
    size_t count = LOAD_RELAXED(chunk_count);
    return chunks + MIN(count, CHUNK_LIMIT);
}

static bool add_chunk(RangeTable *table) {
    size_t size = round_up(table->capacity * sizeof(RangeRow) + 1, SMALLEST_CHUNK);
    RangeRow *rows = pages_map(size);
    size_t number = rows != NULL ? ATOMIC_ADD(chunk_count, 1) - 1 : CHUNK_LIMIT;
    if (number >= CHUNK_LIMIT) {
        pages_unmap(rows, rows != NULL ? size : 0);
        return false;
    }
    chunks[number].table = table;
    chunks[number].rows = rows;
    STORE_RELEASE(chunks[number].size, size);
    table->fresh = rows;
    size_t row_count = size / sizeof *rows;
    table->past_fresh = rows + row_count;
    table->capacity += row_count;
    return true;
}

static RangeRow *take_row(RangeTable *table) {
    RangeRow *row = table->vacant;
    if (row != NULL) {
        table->vacant = row->children[LATER];
        return row;
    }
    return table->fresh != table->past_fresh || add_chunk(table) ? table->fresh++ : NULL;
}

// One multiplication would give neighbouring rows evenly spaced ranks, which are not random enough.
static uint64_t rank_of(const RangeRow *row) {
    uint64_t hash = hash_step(0, (uintptr_t)row);
    return hash_step(0, hash ^ hash >> 32);
}

// The side of `pivot` on which `placed` belongs. Rows that are alike go by their addresses.
static int side_of(const RangeRow *placed, const RangeRow *pivot) {
    return placed->start != pivot->start ? placed->start > pivot->start
           : placed->tag != pivot->tag   ? placed->tag > pivot->tag
                                         : (uintptr_t)placed > (uintptr_t)pivot;
}

// Shares a tree out between the two sides of `row`.
static void split_around(RangeRow *row, RangeRow *tree) {
    RangeRow **ends[] = {&row->children[EARLIER], &row->children[LATER]};
    while (tree != NULL) {
        int side = side_of(tree, row);
        *ends[side] = tree;
        ends[side] = &tree->children[!side];
        tree = *ends[side];
    }
    *ends[EARLIER] = *ends[LATER] = NULL;
}

RangeRow *ranges_add(RangeTable *table, RangeRow row) {
    RangeRow *added = take_row(table);
    if (added == NULL) {
        return NULL;
    }
    added->start = row.start;
    added->tag = row.tag;
    added->size = row.size;
    added->extra = row.extra;
    STORE_RELEASE(added->site, row.site);

    uint64_t rank = rank_of(added);
    RangeRow **link = &table->root;
    while (*link != NULL && rank_of(*link) > rank) {
        link = &(*link)->children[side_of(added, *link)];
    }
    split_around(added, *link);
    *link = added;
    STORE_RELAXED(table->count, table->count + 1);
    return added;
}

void ranges_remove(RangeTable *table, RangeRow *row) {
    RangeRow **link = &table->root;
    while (*link != row) {
        link = &(*link)->children[side_of(row, *link)];
    }
    RangeRow *halves[] = {row->children[EARLIER], row->children[LATER]};
    while (halves[EARLIER] != NULL && halves[LATER] != NULL) {
        int side = rank_of(halves[LATER]) > rank_of(halves[EARLIER]);
        *link = halves[side];
        link = &halves[side]->children[!side];
        halves[side] = *link;
    }
    *link = halves[EARLIER] != NULL ? halves[EARLIER] : halves[LATER];

    STORE_RELEASE(row->site, 0);
    row->children[LATER] = table->vacant;
    table->vacant = row;
    STORE_RELAXED(table->count, table->count - 1);
}

// The nearest row on one side of a place in the order, which lies before any row with that key.
static RangeRow *neighbour(const RangeTable *table, uintptr_t start, uintptr_t tag, int wanted) {
    RangeRow *nearest = NULL;
    for (RangeRow *row = table->root; row != NULL;) {
        int side = row->start != start ? row->start > start : row->tag >= tag;
        nearest = side == wanted ? row : nearest;
        row = row->children[!side];
    }
    return nearest;
}

RangeRow *ranges_find(const RangeTable *table, uintptr_t start, uintptr_t tag) {
    RangeRow *row = neighbour(table, start, tag, LATER);
    return row != NULL && row->start == start && row->tag == tag ? row : NULL;
}

RangeRow *ranges_first_from(const RangeTable *table, uintptr_t address) {
    return neighbour(table, address, 0, LATER);
}

RangeRow *ranges_last_before(const RangeTable *table, uintptr_t address) {
    return neighbour(table, address, 0, EARLIER);
}

RangeRow *ranges_first_overlapping(const RangeTable *table, Range range) {
    RangeRow *row = ranges_last_before(table, range.start);
    if (row == NULL || range_of_row(row).end <= range.start) {
        row = ranges_first_from(table, range.start);
    }
    return row != NULL && row->start < range.end && range.start < range.end ? row : NULL;
}

RangeRow *ranges_next(const RangeTable *table, const RangeRow *row) {
    RangeRow *next = NULL;
    for (RangeRow *other = table->root; other != NULL;) {
        int side = side_of(other, row);
        next = side == LATER ? other : next;
        other = other->children[!side];
    }
    return next;
}

void ranges_abandon(RangeTable *table) {
    for (Chunk *chunk = chunks; chunk < past_chunks(); chunk++) {
        chunk->table = chunk->table != table ? chunk->table : NULL;
    }
    *table = (RangeTable){0};
}

Ranked *ranges_list(const RangeTable *table, Arena *arena, size_t *count) {
    const size_t unfinished = 1; // a row has its site before it is counted
    size_t limit = LOAD_RELAXED(table->count) + unfinished;
    Ranked *list = arena_take(arena, limit, sizeof *list);
    *count = 0;
    for (const Chunk *chunk = chunks; list != NULL && chunk < past_chunks(); chunk++) {
        size_t rows = LOAD_ACQUIRE(chunk->size) / sizeof(RangeRow);
        for (size_t i = 0; i < rows && chunk->table == table && *count < limit; i++) {
            const RangeRow *row = &chunk->rows[i];
            if (row == LOAD_RELAXED(table->fresh)) {
                break;
            }
            if (LOAD_ACQUIRE(row->site) != 0) {
                list[(*count)++] = (Ranked){row->start, (uintptr_t)row};
            }
        }
    }
    sort_ascending(list, *count);
    return list;
}

void ranges_each_chunk(const RangeTable *table, void (*visit)(Range chunk, void *context),
                       void *context) {
    for (const Chunk *chunk = chunks; chunk < past_chunks(); chunk++) {
        size_t size = LOAD_ACQUIRE(chunk->size);
        if (size != 0 && (table == NULL || chunk->table == table)) {
            visit((Range){(uintptr_t)chunk->rows, (uintptr_t)chunk->rows + size}, context);
        }
    }
}

void ranges_each_own_mapping(void (*visit)(Range mapping, void *context), void *context) {
    ranges_each_chunk(NULL, visit, context);
}

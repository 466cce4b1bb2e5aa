#include "scan/census.h"

#include "core/block.h"
#include "core/thread.h"
#include "os/own_memory.h"
#include "scan/slot_map.h"

#define LARGE_ROW CLASS_COUNT

typedef struct {
    Snapshot *snapshot;
    uint32_t rows[CLASS_COUNT + 1]; // each class's row in the snapshot, plus one
    size_t named_count;
    SnapshotMemory memory;
    uint64_t heap_resident;
    bool knows_residence;
} Census;

static void add_size(Range run, void *total) {
    *(uint64_t *)total += run.end - run.start;
}

static uint64_t resident_in(Census *census, uintptr_t start, size_t size) {
    uint64_t total = 0;
    Range pages = {round_down(start, page_size()), round_up(start + size, page_size())};
    census->knows_residence &= pages_each_resident(pages, add_size, &total);
    return MIN(total, size);
}

static void count_heap_mapping(Range mapping, void *context) {
    Census *census = context;
    census->heap_resident += resident_in(census, mapping.start, mapping.end - mapping.start);
}

static void count_own_mapping(Range mapping, void *context) {
    Census *census = context;
    census->memory.metadata += resident_in(census, mapping.start, mapping.end - mapping.start);
}

// NULL if there is none.
static SnapshotPool *row_for(Census *census, const Pool *pool) {
    Snapshot *snapshot = census->snapshot;
    if (pool != NULL && pool->label != 0) {
        return pool->label <= census->named_count ? &snapshot->pools.rows[pool->label - 1] : NULL;
    }
    uint32_t row = census->rows[pool != NULL ? pool - class_pools : LARGE_ROW];
    return row != 0 ? &snapshot->pools.rows[row - 1] : NULL;
}

static void open_rows(Census *census) {
    Snapshot *snapshot = census->snapshot;
    census->named_count = snapshot->pools.count;
    for (size_t i = 0; i < census->named_count; i++) {
        snapshot->pools.rows[i].live = (Amount){0};
        snapshot->pools.rows[i].slots = snapshot->pools.rows[i].puddles = 0;
    }
    for (size_t i = 0; i <= LARGE_ROW; i++) {
        bool is_used = i == LARGE_ROW || LOAD_RELAXED(class_pools[i].puddle_count) != 0;
        SnapshotPool *row = is_used ? snapshot_add_pools(snapshot, 1) : NULL;
        if (row != NULL) {
            row->item_size = i != LARGE_ROW ? class_pools[i].capacity : 0;
            row->allocations = UNMEASURED;
            census->rows[i] = (uint32_t)snapshot->pools.count;
        }
    }
}

static Amount count_slots(Census *census, Puddle *puddle) {
    Amount live = {0};
    uint64_t slack = 0;
    for (size_t index = puddle->carved; index-- > 0;) {
        Record record = block_record(block_at(puddle, index));
        live.blocks += record_is_live(record);
        slack += record_is_live(record) ? record & RECORD_SLACK : 0;
    }
    live.bytes = live.blocks * puddle->capacity - slack;
    census->memory.rounding += slack;
    census->memory.walls += live.blocks * (puddle->stride - puddle->capacity);
    return live;
}

static Amount count_large(Census *census, Puddle *puddle) {
    uint64_t resident = resident_in(census, (uintptr_t)puddle->extent.base, puddle->extent.size);
    census->heap_resident += puddle->extent.basin == NULL ? resident : 0;
    if (!record_is_live(block_record(block_at(puddle, 0)))) {
        census->memory.quarantine += resident;
        return (Amount){0};
    }
    size_t size = puddle->large.size;
    census->memory.untouched += size - MIN(size, resident);
    census->memory.rounding += resident - MIN(size, resident);
    return (Amount){size, 1};
}

// Another thread may dissolve the puddle. Its records stay mapped, so a copy is safe to go by.
static bool copy_puddle(const Puddle *puddle, Puddle *copy) {
    *copy = *puddle;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return copy->is_published && LOAD_ACQUIRE(puddle->is_published) && copy->records != NULL &&
           copy->records == puddle->records && copy->pool == puddle->pool &&
           copy->slot_count == puddle->slot_count;
}

static size_t count_puddles(void) {
    size_t count = 0;
    for (size_t cursor = 0; puddles_next(&cursor) != NULL;) {
        count++;
    }
    return count;
}

static void count_each_puddle(Census *census, CensusDetail detail) {
    size_t map_one_in = detail != CENSUS_TOTALS ? count_puddles() / SLOT_MAP_LIMIT + 1 : 0;
    size_t cursor = 0;
    size_t number = 0;
    Puddle copy;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL; number++) {
        SnapshotPool *row =
            copy_puddle(puddle, &copy) ? row_for(census, puddle_owner(&copy)) : NULL;
        if (row == NULL) {
            continue;
        }
        Amount live = copy.pool != NULL ? count_slots(census, &copy) : count_large(census, &copy);
        census->memory.requested += live.bytes;
        row->live.bytes += live.bytes;
        row->live.blocks += live.blocks;
        row->slots += copy.slot_count;
        row->puddles++;
        if (map_one_in != 0 && number % map_one_in == 0 && copy.pool != NULL) {
            slot_map_add(census->snapshot, &copy, (uint32_t)(row - census->snapshot->pools.rows),
                         detail == CENSUS_WITH_LEAKS_MAP);
        }
    }
}

static void count_seats(SnapshotMemory *memory) {
    for (const Thread *seat = threads_first_seat(); seat != NULL; seat = seat->next_seat) {
        memory->quarantine += is_checking() ? quarantine_bytes(&seat->quarantine) : 0;
        for (size_t i = 0; i < CLASS_COUNT; i++) {
            const Bin *bin = &seat->cache.bins[i];
            ptrdiff_t count = LOAD_RELAXED(bin->top) - LOAD_RELAXED(bin->bottom);
            memory->caches +=
                count > 0 && count <= UINT16_MAX ? (size_t)count * class_pools[i].stride : 0;
        }
    }
}

static uint64_t excess(uint64_t figure, uint64_t other) {
    return figure - MIN(figure, other);
}

// What is resident and not otherwise explained is empty. If too much is explained, slots that were
// never written are why: cached ones first.
static void balance(Census *census) {
    SnapshotMemory *memory = &census->memory;
    if (!census->knows_residence || memory->resident == UNMEASURED) {
        memory->untouched = memory->empty = memory->metadata = memory->not_heap = UNMEASURED;
        return;
    }
    uint64_t used = memory->requested - memory->untouched + memory->rounding + memory->walls +
                    memory->quarantine;
    memory->caches = MIN(memory->caches, excess(census->heap_resident, used));
    memory->empty = excess(census->heap_resident, used + memory->caches);
    memory->untouched =
        MIN(memory->untouched + excess(used, census->heap_resident), memory->requested);
    memory->not_heap = excess(memory->resident, census->heap_resident + memory->metadata);
}

void census_take(Snapshot *snapshot, uint64_t resident, CensusDetail detail) {
    Census census = {.snapshot = snapshot, .memory.resident = resident, .knows_residence = true};
    open_rows(&census);
    count_each_puddle(&census, detail);
    count_seats(&census.memory);
    extents_each_mapping(count_heap_mapping, &census);
    own_each_mapping(count_own_mapping, &census);
    balance(&census);
    snapshot->process.memory = census.memory;
}

HeapTotals census_totals(void) {
    uint64_t mapped = 0;
    extents_each_mapping(add_size, &mapped);
    size_t cursor = 0;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        mapped += puddle->extent.basin == NULL ? puddle->extent.size : 0;
    }
    LedgerTotals totals = ledger_totals();
    return (HeapTotals){MAX(mapped, totals.live.bytes), totals.live.bytes, totals.live.blocks,
                        extents_kept()};
}

#include "scan/memory_breakdown.h"

#include "core/block.h"
#include "core/ranges.h"
#include "core/thread.h"
#include "os/mappings.h"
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
    const AddressSpace *page_tables; // or NULL
} Breakdown;

static void add_size(Range run, void *total) {
    *(uint64_t *)total += run.end - run.start;
}

static uint64_t resident_in(Breakdown *breakdown, uintptr_t start, size_t size) {
    uint64_t total = 0;
    Range pages = pages_around((Range){start, start + size});
    if (breakdown->page_tables == NULL ||
        !address_space_each_resident(breakdown->page_tables, pages, add_size, &total)) {
        total = 0;
        breakdown->knows_residence &= pages_each_resident(pages, add_size, &total);
    }
    return MIN(total, size);
}

static void count_heap_mapping(Range mapping, void *context) {
    Breakdown *breakdown = context;
    breakdown->heap_resident += resident_in(breakdown, mapping.start, mapping.end - mapping.start);
}

static void count_own_mapping(Range mapping, void *context) {
    Breakdown *breakdown = context;
    breakdown->memory.metadata +=
        resident_in(breakdown, mapping.start, mapping.end - mapping.start);
}

// A fork child maps its parent's ledger, but has few of its pages. mincore would look up each page
// of that file, and count those that only the parent has.
static void count_own_mappings(Breakdown *breakdown) {
    if (!breakdown->snapshot->process.is_fork) {
        own_each_mapping(count_own_mapping, breakdown);
        return;
    }
    AddressSpace space;
    address_space_open_page_map(&space);
    breakdown->page_tables = &space;
    own_each_mapping(count_own_mapping, breakdown);
    breakdown->page_tables = NULL;
    address_space_close(&space);
}

// NULL if there is none.
static SnapshotPool *row_for(Breakdown *breakdown, const Pool *pool) {
    Snapshot *snapshot = breakdown->snapshot;
    if (pool != NULL && pool->label != 0) {
        return pool->label <= breakdown->named_count ? &snapshot->pools.rows[pool->label - 1]
                                                     : NULL;
    }
    uint32_t row = breakdown->rows[pool != NULL ? pool - class_pools : LARGE_ROW];
    return row != 0 ? &snapshot->pools.rows[row - 1] : NULL;
}

static void open_rows(Breakdown *breakdown) {
    Snapshot *snapshot = breakdown->snapshot;
    breakdown->named_count = snapshot->pools.count;
    for (size_t i = 0; i < breakdown->named_count; i++) {
        snapshot->pools.rows[i].live = (Amount){0};
        snapshot->pools.rows[i].slots = snapshot->pools.rows[i].puddles = 0;
    }
    for (size_t i = 0; i <= LARGE_ROW; i++) {
        bool is_used = i == LARGE_ROW || LOAD_RELAXED(class_pools[i].puddle_count) != 0;
        SnapshotPool *row = is_used ? snapshot_add_pools(snapshot, 1) : NULL;
        if (row != NULL) {
            row->item_size = i != LARGE_ROW ? class_pools[i].capacity : 0;
            row->allocations = UNMEASURED;
            breakdown->rows[i] = (uint32_t)snapshot->pools.count;
        }
    }
}

// The live slots of a puddle, with their slack as the bytes. This reads every record of the heap,
// even in a fork child, so the loop is one that the compiler makes for each mode.
FAST_PATH Amount sum_records(Policy policy, const Puddle *puddle) {
    size_t record_size = policy.has_sites ? sizeof(Record) : sizeof(FastModeRecord);
    Amount sum = {0};
    for (size_t index = 0, count = puddle->carved; index < count; index++) {
        Record record = record_read(policy, (char *)puddle->records + index * record_size);
        uint64_t is_live = record_is_live(record);
        sum.blocks += is_live;
        sum.bytes += record & RECORD_SLACK & -is_live;
    }
    return sum;
}

static Amount count_slots(Breakdown *breakdown, const Puddle *puddle) {
    Amount live =
        is_checking() ? sum_records(debug_mode(), puddle) : sum_records(FAST_MODE, puddle);
    uint64_t slack = live.bytes;
    live.bytes = live.blocks * puddle->capacity - slack;
    breakdown->memory.rounding += slack;
    breakdown->memory.walls += live.blocks * (puddle->stride - puddle->capacity);
    return live;
}

static Amount count_large(Breakdown *breakdown, Puddle *puddle) {
    uint64_t resident = resident_in(breakdown, (uintptr_t)puddle->extent.base, puddle->extent.size);
    breakdown->heap_resident += puddle->extent.basin == NULL ? resident : 0;
    if (!record_is_live(block_record(block_at(puddle, 0)))) {
        breakdown->memory.quarantine += resident;
        return (Amount){0};
    }
    size_t size = puddle->large.size;
    breakdown->memory.untouched += size - MIN(size, resident);
    breakdown->memory.rounding += resident - MIN(size, resident);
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

static void count_each_puddle(Breakdown *breakdown, BreakdownDetail detail) {
    size_t map_one_in = detail != BREAKDOWN_TOTALS ? count_puddles() / SLOT_MAP_LIMIT + 1 : 0;
    size_t cursor = 0;
    size_t number = 0;
    Puddle copy;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL; number++) {
        SnapshotPool *row =
            copy_puddle(puddle, &copy) ? row_for(breakdown, puddle_owner(&copy)) : NULL;
        if (row == NULL) {
            continue;
        }
        Amount live =
            copy.pool != NULL ? count_slots(breakdown, &copy) : count_large(breakdown, &copy);
        breakdown->memory.requested += live.bytes;
        row->live.bytes += live.bytes;
        row->live.blocks += live.blocks;
        row->slots += copy.slot_count;
        row->puddles++;
        if (map_one_in != 0 && number % map_one_in == 0 && copy.pool != NULL) {
            slot_map_add(breakdown->snapshot, &copy,
                         (uint32_t)(row - breakdown->snapshot->pools.rows),
                         detail == BREAKDOWN_WITH_LEAKS_MAP);
        }
    }
}

static void count_threads(SnapshotMemory *memory) {
    memory->quarantine += quarantine_lane_bytes();
    for (const Thread *state = threads_first(); state != NULL; state = state->next_thread) {
        memory->quarantine += quarantine_bytes(&state->quarantine);
        for (size_t i = 0; i < CLASS_COUNT; i++) {
            const Bin *bin = &state->cache.bins[i];
            ptrdiff_t count = LOAD_RELAXED(bin->top) - LOAD_RELAXED(bin->bottom);
            memory->caches +=
                count > 0 && count <= UINT16_MAX ? (size_t)count * class_pools[i].stride : 0;
        }
    }
}

static uint64_t excess(uint64_t figure, uint64_t other) {
    return figure - MIN(figure, other);
}

// What is resident and not otherwise explained is empty. If the parts add up to more than is
// resident, the excess is put down to slots that were never written, cached ones first.
static void balance(Breakdown *breakdown) {
    SnapshotMemory *memory = &breakdown->memory;
    if (!breakdown->knows_residence || memory->resident == UNMEASURED) {
        memory->untouched = memory->empty = memory->metadata = memory->not_heap = UNMEASURED;
        return;
    }
    uint64_t used = memory->requested - memory->untouched + memory->rounding + memory->walls +
                    memory->quarantine;
    memory->caches = MIN(memory->caches, excess(breakdown->heap_resident, used));
    memory->empty = excess(breakdown->heap_resident, used + memory->caches);
    memory->untouched =
        MIN(memory->untouched + excess(used, breakdown->heap_resident), memory->requested);
    uint64_t rest = excess(memory->resident, breakdown->heap_resident + memory->metadata);
    SnapshotProcess *process = &breakdown->snapshot->process;
    bool has_mapped = (process->mappings_known & KNOWS_MAPPED_RESIDENT) != 0;
    process->resident_in_mappings = has_mapped ? MIN(process->resident_in_mappings, rest) : 0;
    memory->not_heap = rest - process->resident_in_mappings;
}

void memory_breakdown_add(Snapshot *snapshot, uint64_t resident, BreakdownDetail detail) {
    Breakdown breakdown = {
        .snapshot = snapshot, .memory.resident = resident, .knows_residence = true};
    open_rows(&breakdown);
    count_each_puddle(&breakdown, detail);
    count_threads(&breakdown.memory);
    extents_each_mapping(count_heap_mapping, &breakdown);
    count_own_mappings(&breakdown);
    ranges_each_own_mapping(count_own_mapping, &breakdown);
    balance(&breakdown);
    snapshot->process.memory = breakdown.memory;
}

// Addresses that have no memory behind them are left out, as glibc would have unmapped them.
HeapTotals heap_totals(void) {
    HeapTotals heap = {.kept = extents_kept()};
    Amount live = ledger_totals().live;
    uint64_t places = heap.kept != 0;
    size_t cursor = 0;
    Puddle copy;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (!copy_puddle(puddle, &copy) || (copy.pool == NULL && copy.large.is_hollow)) {
            continue;
        }
        if (copy.pool == NULL && !record_is_live(block_record(block_at(&copy, 0)))) {
            heap.shared += MIN(copy.large.resident, copy.extent.size); // it is in quarantine
            places++;
        } else if (copy.pool == NULL && copy.extent.basin == NULL) {
            heap.alone = (Amount){heap.alone.bytes + copy.extent.size, heap.alone.blocks + 1};
            live = (Amount){excess(live.bytes, copy.large.size), excess(live.blocks, 1)};
        } else {
            heap.shared += copy.extent.size;
            places += copy.pool != NULL ? copy.slot_count : 1;
        }
    }
    heap.in_use = live;
    heap.shared = MAX(heap.shared + heap.kept, live.bytes + heap.kept);
    heap.free = (Amount){heap.shared - live.bytes, excess(places, live.blocks)};
    heap.free.blocks = MAX(heap.free.blocks, heap.free.bytes != 0);
    return heap;
}

#include "debugger/lookup.h"

#include "core/painting.h"
#include "debugger/target_ledger.h"
#include "snapshot/repair.h"

// No address of a process is higher, so sums of checked values cannot overflow.
#define ADDRESS_LIMIT ((uintptr_t)1 << 57)

static bool adopt_options(const Target *target) {
    static Options options;
    if (!TARGET_FETCH(target, target->anchor.options, &options) ||
        (unsigned)options.mode >= MODE_KINDS) {
        return false;
    }
    active_options.mode = options.mode;
    active_options.walls = target_flag(&options.walls);
    active_options.fill_freed = target_flag(&options.fill_freed);
    return true;
}

// The heap's accessors trust what this checks.
static bool is_sound(const Puddle *puddle) {
    uintptr_t base = (uintptr_t)puddle->extent.base;
    size_t size = puddle->extent.size;
    size_t lead = (uintptr_t)puddle->slots - base;
    if (base < GRANULE || base >= ADDRESS_LIMIT || size >= ADDRESS_LIMIT || lead > size ||
        puddle->records == NULL || (uintptr_t)puddle->records >= ADDRESS_LIMIT) {
        return false;
    }
    return puddle->pool == NULL
               ? puddle->large.size <= puddle->large.room && puddle->large.room <= size - lead
               : puddle->slot_count != 0 && puddle->capacity <= puddle->stride &&
                     (size_t)puddle->slot_count * puddle->stride <= size - lead;
}

// Returns `STATE_UNUSED` once `*puddle` is a copy of the one whose extent holds the address.
static BlockState fetch_puddle(const Target *target, uintptr_t address, Puddle *puddle) {
    HashView hash;
    if (!TARGET_FETCH(target, target->anchor.hash, &hash) || hash.mask == 0 ||
        hash.mask >= ADDRESS_LIMIT) {
        return STATE_UNREADABLE;
    }
    uintptr_t granule = address >> GRANULE_LOG2;
    size_t places[] = {granule & hash.mask, hash_second_place(granule, floor_log2(hash.mask + 1))};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uintptr_t entry;
        if (!TARGET_FETCH(target, (uintptr_t)hash.entries + places[i] * sizeof entry, &entry) ||
            (entry != 0 && !TARGET_FETCH(target, entry, puddle))) {
            return STATE_UNREADABLE;
        }
        if (entry != 0 && address - (uintptr_t)puddle->extent.base < puddle->extent.size) {
            return is_sound(puddle) ? STATE_UNUSED : STATE_UNREADABLE;
        }
    }
    return STATE_UNKNOWN;
}

// A slot of the target. Only `block.puddle` points into this process.
typedef struct {
    Block block;
    Record record;
    BlockState state;
    uint64_t size;
} TargetSlot;

static TargetSlot fetch_slot(const Target *target, Puddle *puddle, size_t index) {
    TargetSlot slot = {block_at(puddle, index), .state = STATE_UNUSED, .size = UNMEASURED};
    if (index >= puddle_used_count(puddle)) {
        return slot;
    }
    Record stored = 0;
    size_t record_size = is_checking() ? sizeof(Record) : sizeof(FastModeRecord);
    if (!target->read((uintptr_t)slot.block.record, &stored, record_size)) {
        slot.state = STATE_UNREADABLE;
        return slot;
    }
    slot.record = record_read(active_policy(), &stored);
    slot.state = record_is_live(slot.record)               ? STATE_LIVE
                 : record_state(slot.record) == SLOT_FREED ? STATE_FREED
                 : record_state(slot.record) == SLOT_BUSY  ? STATE_BUSY
                                                           : STATE_UNUSED;
    if (slot.state == STATE_LIVE || (slot.state == STATE_FREED && is_checking())) {
        slot.size = block_size(slot.block, slot.record);
        slot.state = slot.size <= block_capacity(slot.block) ? slot.state : STATE_UNREADABLE;
    }
    return slot;
}

// An address between two blocks goes with the nearer, and one just past a block with that block.
static TargetSlot fetch_nearest_slot(const Target *target, Puddle *puddle, uintptr_t address) {
    size_t index;
    if (puddle->pool == NULL || address < (uintptr_t)puddle->slots) {
        return fetch_slot(target, puddle, 0);
    }
    bool is_in_slot = puddle_slot_containing(puddle, address, &index) && index < puddle->slot_count;
    index = is_in_slot ? index : puddle->slot_count - 1;
    TargetSlot slot = fetch_slot(target, puddle, index);
    uintptr_t end = (uintptr_t)slot.block.start + MIN(slot.size, puddle->capacity);
    if (address < end || index + 1 == puddle->slot_count) {
        return slot;
    }
    TargetSlot next = fetch_slot(target, puddle, index + 1);
    bool is_nearer = (uintptr_t)next.block.start - 1 - address < address - end;
    return next.state >= STATE_FREED && (is_nearer || slot.state == STATE_UNUSED) ? next : slot;
}

// Memory that cannot be read shows no damage.
static Overwrite find_overwrite(const Target *target, Block block, Range range, Pattern pattern) {
    alignas(Chunk) static char copy[FULLY_FILLED_SIZE + sizeof(Chunk)];
    char *bytes = copy + range.start % sizeof(Chunk); // a pattern's phase follows the address
    size_t size = range.end - range.start;
    if (range_is_empty(range) || size > FULLY_FILLED_SIZE ||
        !target->read(range.start, bytes, size)) {
        return (Overwrite){};
    }
    Range damage = pattern_find_damage(bytes, size, pattern);
    return (Overwrite){
        (int64_t)(range.start + (damage.start - (uintptr_t)bytes) - (uintptr_t)block.start),
        damage.end - damage.start};
}

static bool range_holds(Range range, uintptr_t address) {
    return range.start <= address && address < range.end;
}

static void inspect_walls(const Target *target, TargetSlot slot, BlockLookup *lookup) {
    Block block = slot.block;
    Range rear = rear_wall_of(block, slot.size);
    Range front = {};
    Range gap = {};
    if (block_is_large(block)) {
        front = front_wall_of_large(block);
    } else {
        front = (Range){lookup->start - WALL_GAP, lookup->start};
        gap.start = lookup->start + block_capacity(block);
        gap.end = gap.start + WALL_GAP;
    }
    lookup->is_in_wall = range_holds(front, lookup->address) ||
                         range_holds(rear, lookup->address) || range_holds(gap, lookup->address);
    if (record_state(slot.record) == SLOT_RESIZING) {
        return; // its walls are being moved
    }
    lookup->front_wall = find_overwrite(target, block, front, PATTERN_WALL);
    Overwrite in_rear = find_overwrite(target, block, rear, PATTERN_WALL);
    Overwrite in_gap = find_overwrite(target, block, gap, PATTERN_WALL);
    lookup->rear_wall = in_rear.extent != 0 ? in_rear : in_gap;
    if (in_gap.extent != 0) {
        lookup->rear_wall.extent =
            (uint64_t)(in_gap.offset - lookup->rear_wall.offset) + in_gap.extent;
    }
}

static void inspect_paint(const Target *target, TargetSlot slot, BlockLookup *lookup) {
    const Puddle *puddle = slot.block.puddle;
    if (slot.state == STATE_LIVE && has_walls()) {
        inspect_walls(target, slot, lookup);
    }
    // Large blocks and purged pages are filled only where they are in memory, which a core file
    // does not tell.
    if (slot.state == STATE_FREED && active_policy().has_freed_fill && puddle->pool != NULL &&
        !puddle_has_purged_pages(puddle)) {
        Range fill = {lookup->start, lookup->start + puddle->capacity};
        lookup->freed_fill = find_overwrite(target, slot.block, fill, PATTERN_FREED);
    }
}

static void add_sites(const Target *target, TargetSlot slot, BlockLookup *lookup,
                      Snapshot *snapshot) {
    Capture capture;
    uint32_t tally = record_tally(slot.record);
    uint32_t freed_at = slot.state == STATE_FREED ? record_extra(slot.record) : 0;
    if (target_capture_begin(target, &capture, snapshot)) {
        if (capture_has_row(&capture, TABLE_TALLIES, tally)) {
            const Tally *row = ledger_row_in(capture.view, TABLE_TALLIES, tally);
            lookup->allocated_at = capture_site(&capture, row->site);
        }
        lookup->freed_at = capture_site(&capture, freed_at);
        Pool pool;
        const Pool *owner = puddle_owner(slot.block.puddle);
        if (owner != NULL && TARGET_FETCH(target, owner, &pool) &&
            pool.label <= snapshot->pools.count) {
            lookup->pool = pool.label;
        }
    }
    snapshot_repair(snapshot);
    lookup->lacks_ledger = tally != 0 && lookup->allocated_at == 0;
}

BlockLookup lookup_address(const Target *target, uintptr_t address, Snapshot *snapshot) {
    BlockLookup lookup = {.address = address, .state = STATE_UNREADABLE, .size = UNMEASURED};
    Puddle puddle;
    if (!adopt_options(target) ||
        (lookup.state = fetch_puddle(target, address, &puddle)) != STATE_UNUSED) {
        return lookup;
    }
    TargetSlot slot = fetch_nearest_slot(target, &puddle, address);
    lookup.mode = active_options.mode;
    lookup.state = slot.state;
    lookup.start = (uintptr_t)slot.block.start;
    lookup.size = slot.size;
    lookup.is_guarded = puddle.pool == NULL && target_flag(&puddle.large.is_guarded);
    if (lookup.is_guarded) {
        // The guard lies where the block has no room: at its end, or else before its start.
        lookup.is_on_guard_page =
            puddle.large.front != 0
                ? address >= lookup.start + puddle.large.room
                : address < lookup.start && lookup.start - address <= page_size();
    }
    if (slot.state >= STATE_FREED) {
        inspect_paint(target, slot, &lookup);
        add_sites(target, slot, &lookup, snapshot);
    }
    return lookup;
}

#include "debugger/lookup.h"

#include "core/item_table.h"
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

static void inspect_walls(const Target *target, TargetSlot slot, Piece *piece) {
    Block block = slot.block;
    Range rear = rear_wall_of(block, slot.size);
    Range front = {};
    Range gap = {};
    if (block_is_large(block)) {
        front = front_wall_of_large(block);
    } else {
        front = (Range){piece->start - WALL_GAP, piece->start};
        gap.start = piece->start + block_capacity(block);
        gap.end = gap.start + WALL_GAP;
    }
    piece->is_in_wall = range_holds(front, piece->address) || range_holds(rear, piece->address) ||
                        range_holds(gap, piece->address);
    if (record_state(slot.record) == SLOT_RESIZING) {
        return; // its walls are being moved
    }
    piece->front_wall = find_overwrite(target, block, front, PATTERN_WALL);
    Overwrite in_rear = find_overwrite(target, block, rear, PATTERN_WALL);
    Overwrite in_gap = find_overwrite(target, block, gap, PATTERN_WALL);
    piece->rear_wall = in_rear.extent != 0 ? in_rear : in_gap;
    if (in_gap.extent != 0) {
        piece->rear_wall.extent =
            (uint64_t)(in_gap.offset - piece->rear_wall.offset) + in_gap.extent;
    }
}

static void inspect_paint(const Target *target, TargetSlot slot, Piece *piece) {
    const Puddle *puddle = slot.block.puddle;
    if (slot.state == STATE_LIVE && has_walls()) {
        inspect_walls(target, slot, piece);
    }
    // Large blocks and purged pages are filled only where they are in memory, which a core file
    // does not tell.
    if (slot.state == STATE_FREED && active_policy().has_freed_fill && puddle->pool != NULL &&
        !puddle_has_purged_pages(puddle)) {
        Range fill = {piece->start, piece->start + puddle->capacity};
        piece->freed_fill = find_overwrite(target, slot.block, fill, PATTERN_FREED);
    }
}

typedef struct {
    const Target *target;
    uintptr_t address;
    Capture capture;
} Search;

static Piece piece_of(const Search *search, PieceKind kind, BlockState state) {
    return (Piece){search->address, kind, state, .size = UNMEASURED, .mode = active_options.mode};
}

// The sites are the ledger's, and 0 stands for none.
static void add_sites(Search *search, Piece *piece, uint32_t allocated_at, uint32_t freed_at) {
    piece->allocated_at = capture_site(&search->capture, allocated_at);
    piece->freed_at = capture_site(&search->capture, freed_at);
    piece->lacks_ledger = is_checking() && piece->allocated_at == 0;
}

static void add_origin(Search *search, TargetSlot slot, Piece *piece) {
    const Capture *capture = &search->capture;
    uint32_t tally = record_tally(slot.record);
    const Tally *row = capture_has_row(capture, TABLE_TALLIES, tally)
                           ? ledger_row_in(capture->view, TABLE_TALLIES, tally)
                           : &(Tally){};
    add_sites(search, piece, row->site, slot.state == STATE_FREED ? record_extra(slot.record) : 0);
    Pool pool;
    const Pool *owner = puddle_owner(slot.block.puddle);
    if (owner != NULL && TARGET_FETCH(search->target, owner, &pool) &&
        pool.label <= capture->snapshot->pools.count) {
        piece->pool = pool.label;
    }
}

// The guard lies where the block has no room: at its end, or else before its start.
static bool is_on_guard_page(const Puddle *puddle, uintptr_t address) {
    uintptr_t start = (uintptr_t)puddle->slots;
    return puddle->large.front != 0 ? address >= start + puddle->large.room
                                    : address < start && start - address <= page_size();
}

static Piece find_block(Search *search) {
    Puddle puddle;
    Piece piece =
        piece_of(search, PIECE_BLOCK, fetch_puddle(search->target, search->address, &puddle));
    if (piece.state != STATE_UNUSED) {
        return piece;
    }
    TargetSlot slot = fetch_nearest_slot(search->target, &puddle, search->address);
    piece.state = slot.state;
    piece.start = (uintptr_t)slot.block.start;
    piece.size = slot.size;
    piece.is_guarded = puddle.pool == NULL && target_flag(&puddle.large.is_guarded);
    piece.is_on_guard_page = piece.is_guarded && is_on_guard_page(&puddle, search->address);
    if (slot.state >= STATE_FREED) {
        inspect_paint(search->target, slot, &piece);
        add_origin(search, slot, &piece);
    }
    return piece;
}

// Finds the row that holds the address, in a table whose rows do not overlap.
static bool fetch_range(const Search *search, uintptr_t table_address, RangeRow *found) {
    const int height_limit = 256; // a damaged tree may have a cycle
    RangeTable table;
    RangeRow row;
    *found = (RangeRow){};
    const RangeRow *next = TARGET_FETCH(search->target, table_address, &table) ? table.root : NULL;
    for (int height = 0;
         height < height_limit && next != NULL && TARGET_FETCH(search->target, next, &row);
         height++) {
        bool is_later = row.start > search->address;
        *found = is_later ? *found : row;
        next = row.children[!is_later];
    }
    return found->site != 0 && search->address - found->start < MAX(found->size, 1);
}

static Piece piece_of_range(Search *search, PieceKind kind, const RangeRow *row) {
    bool is_live = kind == PIECE_MAPPING || item_is_live(row);
    Piece piece = piece_of(search, kind, is_live ? STATE_LIVE : STATE_FREED);
    piece.start = row->start;
    piece.size = row->size;
    add_sites(search, &piece, row->site, is_live ? 0 : item_tally_or_release_site(row));
    return piece;
}

Pieces lookup_address(const Target *target, uintptr_t address, Snapshot *snapshot) {
    static_assert(PIECE_LIMIT == ITEM_DEPTHS + 1);
    Search search = {target, address, {}};
    if (!adopt_options(target)) {
        return (Pieces){{piece_of(&search, PIECE_BLOCK, STATE_UNREADABLE)}, 1};
    }
    target_capture_begin(target, &search.capture, snapshot);
    Pieces found = {};
    RangeRow row;
    for (size_t depth = ITEM_DEPTHS; depth-- > 0;) {
        if (fetch_range(&search, (uintptr_t)target->anchor.items + depth * sizeof(RangeTable),
                        &row)) {
            found.pieces[found.count++] = piece_of_range(&search, PIECE_ITEM, &row);
        }
    }
    Piece outer = find_block(&search);
    if (outer.state == STATE_UNKNOWN &&
        fetch_range(&search, (uintptr_t)target->anchor.mappings, &row)) {
        outer = piece_of_range(&search, PIECE_MAPPING, &row);
    }
    if (outer.state != STATE_UNKNOWN || found.count == 0) {
        found.pieces[found.count++] = outer;
    }
    snapshot_repair(snapshot);
    return found;
}

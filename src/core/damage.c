#include "core/damage.h"

#include <string.h>

#include "heap/purge.h"

// Boundary n lies between slots n - 1 and n: the rear wall of the one, and the gap that they share.
typedef struct {
    size_t number;
    Range walls; // from the first byte of either to the last
    Range damage;
} Boundary;

static Range damage_in(Range range, Pattern pattern) {
    return pattern_find_damage((const char *)range.start, range.end - range.start, pattern);
}

static bool has_settled_walls(Record record) {
    return record_state(record) > SLOT_RESIZING;
}

Finding finding_about(ErrorKind kind, Block block, Record record) {
    bool is_freed = record_state(record) == SLOT_FREED;
    bool knows_size = is_checking() || !is_freed;
    return (Finding){.row = {.kind = kind,
                             .allocated_at = record_site(record),
                             .freed_at = is_freed ? record_extra(record) : 0,
                             .address = (uintptr_t)block.start,
                             .block_size = knows_size ? block_size(block, record) : UNMEASURED}};
}

static Finding describe(ErrorKind kind, Block block, Range damage) {
    Record record = block_record(block);
    Finding finding = finding_about(
        record_state(record) == SLOT_FREED ? ERROR_WRITE_AFTER_FREE : kind, block, record);
    if (record_is_live(record) && (record & RECORD_RESERVED) != 0) {
        finding.detail = DETAIL_RESERVED;
    }
    finding.row.offset = (int64_t)(damage.start - (uintptr_t)block.start);
    finding.row.extent = damage.end - damage.start;
    size_t shown = active_options.show_data ? MIN(finding.row.extent, DAMAGE_DATA_LIMIT) : 0;
    for (size_t i = 0; i < shown; i++) {
        unsigned char byte = ((const unsigned char *)damage.start)[i];
        finding.data[2 * i] = "0123456789abcdef"[byte >> 4];
        finding.data[2 * i + 1] = "0123456789abcdef"[byte & 0xF];
    }
    return finding;
}

static Range gap_at(const Puddle *puddle, size_t number) {
    uintptr_t end = (uintptr_t)puddle_block(puddle, number);
    return (Range){end - WALL_GAP, end};
}

static Range rear_wall_before(Puddle *puddle, size_t number) {
    Block left = block_at(puddle, number - (number != 0));
    Record record = block_record(left);
    return number != 0 && has_settled_walls(record) ? rear_wall_of(left, block_size(left, record))
                                                    : (Range){0};
}

static Boundary boundary_at(Puddle *puddle, size_t number) {
    Range rear = rear_wall_before(puddle, number);
    Range gap = gap_at(puddle, number);
    Range in_rear = damage_in(rear, PATTERN_WALL);
    Range in_gap = puddle_is_purged(puddle, gap) ? (Range){} : damage_in(gap, PATTERN_WALL);
    return (Boundary){number,
                      {range_is_empty(rear) ? gap.start : rear.start, gap.end},
                      {range_is_empty(in_rear) ? in_gap.start : in_rear.start,
                       range_is_empty(in_gap) ? in_rear.end : in_gap.end}};
}

// True if one write seems to have run through the slot between them.
static bool are_joined(Boundary left, Boundary right) {
    return left.damage.end == left.walls.end && right.damage.start == right.walls.start;
}

static bool was_used(Puddle *puddle, size_t index) {
    return index < puddle_used_count(puddle) &&
           record_state(block_record(block_at(puddle, index))) >= SLOT_FREED;
}

// The block whose edge is nearer to the damage is to blame, and the other is a suspect if the
// damage reaches it too.
static bool blame(Puddle *puddle, Boundary first, Boundary last, Finding *finding) {
    Range damage = {first.damage.start, last.damage.end};
    bool has_left = first.number != 0 && was_used(puddle, first.number - 1);
    bool has_right = was_used(puddle, last.number);
    if (!has_left && !has_right) {
        return false;
    }
    Block left = block_at(puddle, has_left ? first.number - 1 : last.number);
    Block right = has_right ? block_at(puddle, last.number) : left;
    uintptr_t left_end = (uintptr_t)left.start + block_size(left, block_record(left));
    size_t from_left = has_left ? damage.start - left_end : SIZE_MAX;
    size_t from_right = has_right ? (uintptr_t)right.start - damage.end : SIZE_MAX;
    bool is_overflow = from_left <= from_right;
    *finding = describe(is_overflow ? ERROR_OVERFLOW : ERROR_UNDERFLOW, is_overflow ? left : right,
                        damage);
    if (!is_overflow && has_left && damage.start <= gap_at(puddle, first.number).start) {
        finding->row.neighbour_at = record_site(block_record(left));
    }
    if (first.number != last.number) {
        finding->detail = "it ran through neighbouring blocks";
    }
    return true;
}

// Another thread may be taking the slot, so it is flagged rather than painted again.
static void spoil(Block block) {
    Record record = block_record(block);
    if (record_state(record) == SLOT_FREED) {
        __atomic_compare_exchange_n((Record *)block.record, &record, record | RECORD_SPOILED, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

static bool is_damaged(const char *byte, Pattern pattern) {
    return !range_is_empty(pattern_find_damage(byte, 1, pattern));
}

// True if damage to a freed slot's fill seems to be one write with damage to a gap beside it.
static bool fill_damage_joins_wall(Block block) {
    const char *end = block.start + block.puddle->capacity;
    return (is_damaged(block.start - 1, PATTERN_WALL) && is_damaged(block.start, PATTERN_FREED)) ||
           (is_damaged(end - 1, PATTERN_FREED) && is_damaged(end, PATTERN_WALL));
}

static void repair(Puddle *puddle, Boundary first, Boundary last) {
    size_t past = MIN(last.number + 1, puddle->slot_count);
    for (size_t index = first.number - (first.number != 0); index < past; index++) {
        if (fill_damage_joins_wall(block_at(puddle, index))) {
            spoil(block_at(puddle, index));
        }
    }
    for (size_t number = first.number; number <= last.number; number++) {
        paint_wall(rear_wall_before(puddle, number));
        paint_wall(gap_at(puddle, number));
    }
}

// Returns the last boundary that the same damage reaches.
static Boundary inspect_boundary(Puddle *puddle, size_t number, const Inspection *inspection) {
    Boundary first = boundary_at(puddle, number);
    Boundary last = first;
    if (range_is_empty(first.damage)) {
        return last;
    }
    for (Boundary next;
         first.number != 0 && are_joined(next = boundary_at(puddle, first.number - 1), first);) {
        first = next;
    }
    for (Boundary next; last.number < puddle_used_count(puddle) &&
                        are_joined(last, next = boundary_at(puddle, last.number + 1));) {
        last = next;
    }
    Finding finding;
    bool is_blamed = blame(puddle, first, last, &finding);
    if (inspection->repairs) {
        repair(puddle, first, last);
    }
    if (is_blamed) {
        inspection->visit(&finding, inspection->context);
    }
    return last;
}

static void inspect_large_wall(Block block, ErrorKind kind, Range wall,
                               const Inspection *inspection) {
    Range damage = damage_in(wall, PATTERN_WALL);
    if (!range_is_empty(damage)) {
        Finding finding = describe(kind, block, damage);
        if (inspection->repairs) {
            paint_wall(wall);
        }
        inspection->visit(&finding, inspection->context);
    }
}

static size_t index_of(Block block) {
    return (size_t)((Record *)block.record - (Record *)block.puddle->records);
}

void damage_inspect_walls(Block block, const Inspection *inspection) {
    if (block_is_large(block)) {
        inspect_large_wall(block, ERROR_UNDERFLOW, front_wall_of_large(block), inspection);
        inspect_large_wall(block, ERROR_OVERFLOW, rear_wall_of(block, block.puddle->large.size),
                           inspection);
    } else if (inspect_boundary(block.puddle, index_of(block), inspection).number ==
               index_of(block)) {
        inspect_boundary(block.puddle, index_of(block) + 1, inspection);
    }
}

FAST_PATH Range damage_to_slot_fill(Block block, size_t capacity) {
    return capacity <= WALL_CHUNKED_CAPACITY && wall_fill_is_intact(block.start, capacity)
               ? (Range){}
               : paint_find_freed_damage(block, capacity);
}

static Range damage_to_fill(Block block) {
    if (block_is_large(block)) {
        return block_is_guarded(block) ? (Range){}
                                       : paint_find_freed_damage(block, block.puddle->large.size);
    }
    return damage_to_slot_fill(block, block.puddle->capacity);
}

static bool has_fill(Record record) {
    return record_state(record) == SLOT_FREED && (record & RECORD_SPOILED) == 0;
}

void damage_inspect_fill(Block block, const Inspection *inspection) {
    Record record = block_record(block);
    if (!active_options.fill_freed || !has_fill(record)) {
        return;
    }
    Range damage = damage_to_fill(block);
    if (range_is_empty(damage)) {
        return;
    }
    // An overrun that came in over the wall is its own block's fault.
    if (active_options.walls && !block_is_large(block) && inspection->repairs) {
        inspect_boundary(block.puddle, index_of(block), inspection);
    }
    if (block_record(block) == record) {
        Finding finding = describe(ERROR_WRITE_AFTER_FREE, block, damage);
        if (inspection->repairs) {
            spoil(block);
        }
        inspection->visit(&finding, inspection->context);
    }
}

// A fork child leaves its parent's blocks to the parent.
static bool is_own(Record record) {
    return record_state(record) >= SLOT_FREED && !record_is_inherited(record);
}

FAST_PATH bool slot_is_sound(Block block, Record record) {
    size_t capacity = block.puddle->capacity;
    if (has_settled_walls(record)) {
        return !active_options.walls ||
               walls_are_intact(block.start, capacity, record & RECORD_SLACK);
    }
    return (!active_options.walls || walls_are_intact(block.start, capacity, 0)) &&
           (!active_options.fill_freed || !has_fill(record) ||
            range_is_empty(damage_to_slot_fill(block, capacity)));
}

void damage_inspect_slots(Puddle *puddle, size_t first, size_t past, const Inspection *inspection) {
    size_t next_boundary = 0; // earlier ones have been reported
    for (size_t index = first, used = puddle_used_count(puddle); index < MIN(past, used); index++) {
        Block block = {puddle, puddle_block(puddle, index), (Record *)puddle->records + index};
        Record record = LOAD_RELAXED(*(Record *)block.record);
        if (!is_own(record) || puddle_slot_is_purged(puddle, index) ||
            slot_is_sound(block, record)) {
            continue;
        }
        for (size_t number = index; active_options.walls && number <= index + 1; number++) {
            if (number >= next_boundary) {
                next_boundary = inspect_boundary(puddle, number, inspection).number + 1;
            }
        }
        if (!active_options.walls || !fill_damage_joins_wall(block)) {
            damage_inspect_fill(block, inspection);
        }
    }
}

void damage_inspect_puddle(Puddle *puddle, const Inspection *inspection) {
    Block block = block_at(puddle, 0);
    if (!block_is_large(block)) {
        damage_inspect_slots(puddle, 0, puddle->slot_count, inspection);
    } else if (is_own(block_record(block))) {
        if (active_options.walls && has_settled_walls(block_record(block))) {
            damage_inspect_walls(block, inspection);
        }
        damage_inspect_fill(block, inspection);
    }
}

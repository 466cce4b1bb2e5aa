#include "scan/losses.h"

#include "base/sort.h"

// Beyond this, sorting would cost more than the scan, and any member of a cycle may lead it.
#define SORT_LIMIT ((size_t)1 << 16)

// Blocks by their tallies and addresses. Tallies are numbered in the order of first use.
typedef struct {
    Ranked *blocks; // NULL while they are only counted
    size_t count;
    bool is_of_leaders;
} List;

FAST_PATH void lead_if_unreached(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if (puddle->marks[index] == MARK_UNREACHED) {
        marker_lead(marker, puddle, index);
    }
}

static void lead_listed(Marker *marker, Ranked listed) {
    Puddle *puddle = hash_find(listed.value, NULL);
    size_t index;
    if (puddle != NULL && puddle_slot_containing(puddle, listed.value, &index)) {
        lead_if_unreached(marker, puddle, index, NULL);
    }
}

FAST_PATH void unmark(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)marker, (void)context;
    if (puddle->marks[index] != MARK_POSSIBLE) {
        puddle->marks[index] = MARK_UNREACHED;
    }
}

FAST_PATH void add_to_list(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)marker;
    List *list = context;
    uint8_t mark = puddle->marks[index];
    if (mark == MARK_LOST || (mark == MARK_INDIRECT && !list->is_of_leaders)) {
        if (list->blocks != NULL) {
            Block block = block_at(puddle, index);
            list->blocks[list->count] =
                (Ranked){record_tally(block_record(block)), (uintptr_t)block.start};
        }
        list->count++;
    }
}

// Lists the blocks and takes every loss's marks back. Does neither if the marks are right as they
// are, or if memory ran out.
static List start_afresh(Marker *marker, bool is_of_leaders, Arena *arena) {
    List list = {.is_of_leaders = is_of_leaders};
    marker_each_doubtful(marker, add_to_list, &list);
    list.blocks = list.count > 1 ? arena_take(arena, list.count, sizeof *list.blocks) : NULL;
    list.count = 0;
    if (list.blocks != NULL) {
        marker_each_doubtful(marker, add_to_list, &list);
        marker_each_doubtful(marker, unmark, NULL);
    }
    if (marker->unreached <= SORT_LIMIT) {
        sort_ascending(list.blocks, list.count);
    }
    return list;
}

void losses_mark(Marker *marker, Arena *arena) {
    marker->phase = PHASE_INDIRECT;
    marker_each_doubtful(marker, lead_if_unreached, NULL);
    if (!marker->has_led_cycle) {
        return;
    }
    // Valgrind lets a cycle's oldest member lead, and the oldest site is the nearest thing here.
    if (marker->unreached <= SORT_LIMIT) {
        List members = start_afresh(marker, false, arena);
        for (size_t i = 0; i < members.count; i++) {
            lead_listed(marker, members.blocks[i]);
        }
    }
    // A later leader that points into a cycle stopped at its marked members, short of its leader.
    // No leader reaches a later one, so going backwards leaves only those that nothing reaches.
    List leaders = start_afresh(marker, true, arena);
    for (size_t i = leaders.count; i-- > 0;) {
        lead_listed(marker, leaders.blocks[i]);
    }
}

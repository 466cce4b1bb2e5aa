#include "scan/losses.h"

#include "base/sort.h"

// With more unreached blocks than this, sorting would cost more than the scan, and any member of a
// cycle may lead it.
#define SORT_LIMIT ((size_t)1 << 16)

// Blocks by their tallies and addresses. Tallies are numbered in the order of first use.
typedef struct {
    Ranked *blocks; // NULL while they are only counted
    size_t count;
    bool is_of_leaders;
} List;

FAST_PATH void lead_if_unreached(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if (puddle->reach[index] == REACH_UNREACHED) {
        scanner_lead(scanner, puddle, index);
    }
}

static void lead_listed(Scanner *scanner, Ranked listed) {
    size_t index;
    Puddle *puddle = scanner_find(scanner, listed.value, &index);
    if (puddle != NULL) {
        lead_if_unreached(scanner, puddle, index, NULL);
    }
}

FAST_PATH void unmark(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    (void)scanner, (void)context;
    if ((puddle->reach[index] & REACH_STATE) != REACH_POSSIBLE) {
        puddle->reach[index] = REACH_UNREACHED;
    }
}

FAST_PATH void add_to_list(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    List *list = context;
    uint8_t reach = puddle->reach[index];
    if (reach == REACH_LOST || (reach == REACH_INDIRECT && !list->is_of_leaders)) {
        if (list->blocks != NULL) {
            ScannedBlock block = scanner_block(scanner, puddle, index);
            list->blocks[list->count] =
                (Ranked){record_tally(block.record), (uintptr_t)block.start};
        }
        list->count++;
    }
}

// Lists the blocks and makes every loss unreached again. Does neither if the kinds are right as
// they are, or if memory ran out.
static List start_afresh(Scanner *scanner, bool is_of_leaders, Arena *arena) {
    List list = {.is_of_leaders = is_of_leaders};
    scanner_each_doubtful(scanner, add_to_list, &list);
    list.blocks = list.count > 1 ? arena_take(arena, list.count, sizeof *list.blocks) : NULL;
    list.count = 0;
    if (list.blocks != NULL) {
        scanner_each_doubtful(scanner, add_to_list, &list);
        scanner_each_doubtful(scanner, unmark, NULL);
    }
    if (scanner->unreached <= SORT_LIMIT) {
        sort_ascending(list.blocks, list.count);
    }
    return list;
}

void losses_sort(Scanner *scanner, Arena *arena) {
    scanner->phase = PHASE_INDIRECT;
    scanner_each_doubtful(scanner, lead_if_unreached, NULL);
    if (!scanner->has_led_cycle) {
        return;
    }
    // Valgrind lets a cycle's oldest member lead, and the oldest site is the nearest thing here.
    if (scanner->unreached <= SORT_LIMIT) {
        List members = start_afresh(scanner, false, arena);
        for (size_t i = 0; i < members.count; i++) {
            lead_listed(scanner, members.blocks[i]);
        }
        pages_discard(members.blocks, members.count, sizeof *members.blocks);
    }
    // A later leader that points into a cycle stopped at its visited members, short of its leader.
    // No leader reaches a later one, so going backwards leaves only those that nothing reaches.
    List leaders = start_afresh(scanner, true, arena);
    for (size_t i = leaders.count; i-- > 0;) {
        lead_listed(scanner, leaders.blocks[i]);
    }
    pages_discard(leaders.blocks, leaders.count, sizeof *leaders.blocks);
}

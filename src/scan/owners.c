#include "scan/owners.h"

#include "snapshot/measure.h"

#define FIRST_INDEX_LOG2 8

// The owner in hand, or a block that it leads to.
typedef struct {
    Puddle *puddle;
    uint32_t index;
    uint32_t parent; // the member that pointed to it first
} Member;

struct Owners {
    const Scanner *scanner;
    Capture *capture;
    Member *members; // in the order of a breadth-first walk; the first is the owner
    size_t count;
    size_t unowned; // indirect and possible blocks that no owner has led to yet
    uint32_t in_hand;
    uint32_t *last_cycle; // by site: the number of the last cycle that had it
    uint32_t cycle_count;
    uint32_t *row_index; // an open-addressed table of the numbers of rows, plus one
    unsigned index_log2;
};

static uint8_t *reach_of(Member member) {
    return &member.puddle->reach[member.index];
}

static uint32_t site_of(const Owners *owners, Member member) {
    Record record = scanner_block(owners->scanner, member.puddle, member.index).record;
    return capture_site(owners->capture, record_site(record));
}

// The member in hand leads back to the owner, and so does each one on the way to it. A member whose
// only way back is found later is missed, which can leave a cycle short of a site but never adds
// one.
static void close_cycle(const Owners *owners) {
    const Member *member = &owners->members[owners->in_hand];
    for (; (*reach_of(*member) & REACH_IN_CYCLE) == 0; member = &owners->members[member->parent]) {
        *reach_of(*member) |= REACH_IN_CYCLE;
    }
}

void owners_meet(Owners *owners, Puddle *puddle, size_t index) {
    uint8_t *reach = &puddle->reach[index];
    uint8_t state = *reach & REACH_STATE;
    if ((state == REACH_INDIRECT || state == REACH_POSSIBLE) && (*reach & REACH_OWNED) == 0) {
        if (owners->unowned != 0) {
            *reach |= REACH_OWNED;
            owners->unowned--;
            owners->members[owners->count++] = (Member){puddle, (uint32_t)index, owners->in_hand};
        }
    } else if (owners->in_hand != 0 && (state == REACH_LOST ? reach == reach_of(owners->members[0])
                                                            : (*reach & REACH_IN_CYCLE) != 0)) {
        close_cycle(owners);
    }
}

// Cycles through the same set of sites get the same id, in every process.
static uint64_t cycle_id(Owners *owners) {
    if ((*reach_of(owners->members[0]) & REACH_IN_CYCLE) == 0) {
        return 0;
    }
    uint64_t id = 0;
    owners->cycle_count++;
    for (size_t i = 0; i < owners->count; i++) {
        Member member = owners->members[i];
        uint32_t site = (*reach_of(member) & REACH_IN_CYCLE) != 0 ? site_of(owners, member) : 0;
        if (site != 0 && owners->last_cycle[site] != owners->cycle_count) {
            owners->last_cycle[site] = owners->cycle_count;
            id += hash_step(0, owners->capture->snapshot->sites.rows[site].id);
        }
    }
    return id | 1;
}

static uint32_t *find_entry(const Owners *owners, const SnapshotOwnership *key) {
    const SnapshotOwnership *rows = owners->capture->snapshot->ownerships.rows;
    size_t mask = ((size_t)1 << owners->index_log2) - 1;
    size_t at = ownership_hash(key) >> (64 - owners->index_log2);
    while (owners->row_index[at] != 0 &&
           !ownership_is_same(&rows[owners->row_index[at] - 1], key)) {
        at = (at + 1) & mask;
    }
    return &owners->row_index[at];
}

static bool make_room_in_index(Owners *owners) {
    Snapshot *snapshot = owners->capture->snapshot;
    size_t count = snapshot->ownerships.count;
    if (2 * count + 1 < (size_t)1 << owners->index_log2) {
        return true;
    }
    unsigned log2 = MAX(owners->index_log2 + 2, FIRST_INDEX_LOG2);
    uint32_t *index = arena_take(snapshot->arena, (size_t)1 << log2, sizeof *index);
    if (index == NULL) {
        return false;
    }
    owners->row_index = index;
    owners->index_log2 = log2;
    for (uint32_t row = 0; row < count; row++) {
        *find_entry(owners, &snapshot->ownerships.rows[row]) = row + 1;
    }
    return true;
}

static void add_ownership(Owners *owners, const SnapshotOwnership *more) {
    Snapshot *snapshot = owners->capture->snapshot;
    if (more->owner == 0 || more->site == 0 || !make_room_in_index(owners)) {
        return;
    }
    uint32_t *entry = find_entry(owners, more);
    if (*entry != 0) {
        amount_add(&snapshot->ownerships.rows[*entry - 1].owned, more->owned);
        return;
    }
    SnapshotOwnership *row = snapshot_add_ownerships(snapshot, 1);
    if (row != NULL) {
        *row = *more;
        *entry = (uint32_t)snapshot->ownerships.count;
    }
}

static void publish_members(Owners *owners) {
    uint32_t owner = site_of(owners, owners->members[0]);
    uint64_t cycle = cycle_id(owners);
    for (size_t i = cycle != 0 ? 0 : 1; i < owners->count; i++) {
        Member member = owners->members[i];
        ScannedBlock block = scanner_block(owners->scanner, member.puddle, member.index);
        add_ownership(owners, &(SnapshotOwnership){
                                  .owner = owner,
                                  .site = site_of(owners, member),
                                  .kind = reach_leak_kind(*reach_of(member)),
                                  .is_in_cycle = (*reach_of(member) & REACH_IN_CYCLE) != 0,
                                  .cycle = cycle,
                                  .owned = {block.size, 1},
                              });
    }
}

// `context` points to the reach that owners have in this round.
static void walk_if_owner(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    Owners *owners = scanner->owners;
    if (puddle->reach[index] != *(const uint8_t *)context || owners->unowned == 0) {
        return;
    }
    owners->unowned -= puddle->reach[index] != REACH_LOST;
    puddle->reach[index] |= REACH_OWNED;
    owners->members[0] = (Member){puddle, (uint32_t)index, 0};
    owners->count = 1;
    for (owners->in_hand = 0; owners->in_hand < owners->count; owners->in_hand++) {
        Member member = owners->members[owners->in_hand];
        scanner_read_block(scanner, member.puddle, member.index);
    }
    if (owners->count > 1) {
        publish_members(owners);
    }
}

void owners_find(Scanner *scanner, Capture *capture) {
    Snapshot *snapshot = capture->snapshot;
    const Amount *leaks = snapshot->process.leaks;
    Owners owners = {
        scanner, capture,
        .unowned = MIN(leaks[LEAK_INDIRECT].blocks + leaks[LEAK_POSSIBLE].blocks, UINT32_MAX - 1)};
    if (owners.unowned == 0) {
        return;
    }
    owners.members = arena_take(snapshot->arena, owners.unowned + 1, sizeof *owners.members);
    owners.last_cycle = arena_take(
        snapshot->arena, snapshot->sites.count + capture->counts[TABLE_SITES], sizeof(uint32_t));
    if (owners.members == NULL || owners.last_cycle == NULL) {
        return;
    }
    scanner->phase = PHASE_OWNED;
    scanner->owners = &owners;
    scanner_each_doubtful(scanner, walk_if_owner, &(uint8_t){REACH_LOST});
    if (owners.unowned != 0) {
        scanner_each_doubtful(scanner, walk_if_owner,
                              &(uint8_t){REACH_POSSIBLE | REACH_BY_INTERIOR});
    }
    scanner->owners = NULL;
}

#include "scan/holders.h"

#include <sys/param.h>

#include "base/sort.h"
#include "ledger/tallies.h"
#include "scan/own_frames.h"

#define LINK_LIMIT ((size_t)1 << 15)
#define FEWEST_LINKS ((size_t)64)
#define FIRST_STEP_LOG2 7
#define STEP_GROWTH_LOG2 1
#define CHAIN_LIMIT 32
#define SITES_WITH_CHAINS 256
#define SITE_KEY ((uint64_t)1 << 31) // sets a site's step apart from a tally's

bool holders_init(Holders *holders, uint64_t block_count, Arena *arena) {
    *holders = (Holders){.count = 1, .step_log2 = FIRST_STEP_LOG2, .arena = arena};
    holders->steps = arena_take(arena, (size_t)1 << holders->step_log2, sizeof(Step));
    for (size_t limit = MIN(4 * block_count + FEWEST_LINKS, LINK_LIMIT);
         holders->links == NULL && limit >= FEWEST_LINKS; limit /= 8) {
        holders->limit = limit;
        holders->links = arena_take(arena, limit, sizeof(Link));
    }
    return holders->steps != NULL && holders->links != NULL;
}

static uint32_t add_link(Holders *holders, Link link) {
    if (holders->count == holders->limit) {
        return 0;
    }
    holders->links[holders->count] = link;
    return (uint32_t)holders->count++;
}

uint32_t holders_root(Holders *holders, RootKind root, uintptr_t where) {
    if (where != 0 && holders->count < holders->limit / 4) {
        return add_link(holders, (Link){.root = root, .where = where});
    }
    uint32_t *plain = &holders->plain_roots[root];
    if (*plain == 0) {
        *plain = add_link(holders, (Link){.root = root});
    }
    return *plain;
}

// The table starts small, since a hash touches every page that it has.
static bool make_room_for_steps(Holders *holders) {
    size_t size = (size_t)1 << holders->step_log2;
    if (holders->step_count + 2 <= size / 2) {
        return true;
    }
    Step *old = holders->steps;
    Step *steps = size < 4 * holders->limit && !holders->arena->exhausted
                      ? arena_take(holders->arena, size << STEP_GROWTH_LOG2, sizeof *steps)
                      : NULL;
    if (steps == NULL) {
        return false;
    }
    holders->steps = steps;
    holders->step_log2 += STEP_GROWTH_LOG2;
    for (const Step *step = old; step < old + size; step++) {
        if (step->key != 0) {
            *holders_find_step(holders, step->key) = *step;
        }
    }
    pages_discard(old, size, sizeof *old);
    return true;
}

// A site that is on the chain already keeps its link, so lists and trees make short chains.
static uint32_t link_for_site(Holders *holders, uint32_t parent, uint32_t site) {
    size_t length = 0;
    for (uint32_t link = parent; link != 0; link = holders->links[link].parent, length++) {
        if (holders->links[link].site == site) {
            return link;
        }
    }
    uint64_t key = (uint64_t)parent << 32 | SITE_KEY | site;
    Step *step = holders_find_step(holders, key);
    if (step->key == 0 && length < CHAIN_LIMIT) {
        *step = (Step){key, add_link(holders, (Link){.parent = parent, .site = site}), 0};
        holders->step_count++;
    }
    return step->link;
}

uint32_t holders_add_step(Holders *holders, uint32_t parent, uint32_t tally) {
    if (!make_room_for_steps(holders)) {
        return 0;
    }
    uint64_t key = (uint64_t)parent << 32 | tally;
    uint32_t link = link_for_site(holders, parent, tally_at(tally)->site);
    *holders_find_step(holders, key) = (Step){key, link, 0};
    holders->step_count++;
    return link;
}

// Boyer and Moore's majority vote.
void holders_vote(Holders *holders, uint32_t parent, uint32_t tally) {
    if (tally == 0 || !make_room_for_steps(holders)) {
        return;
    }
    Step *vote = holders_find_step(holders, tally);
    holders->step_count += vote->key == 0;
    if (vote->lead == 0) {
        *vote = (Step){tally, parent, 1};
    } else {
        vote->lead = vote->link == parent ? vote->lead + 1 : vote->lead - 1;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_LIMIT deep
static uint32_t publish_link(Holders *holders, Link *link, Capture *capture) {
    if (link->row != 0) {
        return link->row;
    }
    SnapshotHolder holder = {.root = link->root, .held = link->held};
    if (link->parent != 0) {
        holder.parent = publish_link(holders, &holders->links[link->parent], capture);
        holder.site = capture_site(capture, link->site);
        if (holder.parent == 0 || holder.site == 0) {
            return 0;
        }
    } else if (link->root == ROOT_GLOBAL && link->where != 0) {
        holder.where = own_frames_add(capture->snapshot, link->where, true);
    } else {
        holder.where = (uint32_t)link->where;
    }
    SnapshotHolder *row = snapshot_add_holders(capture->snapshot, 1);
    if (row != NULL) {
        *row = holder;
        link->row = (uint32_t)(row - capture->snapshot->holders.rows);
    }
    return link->row;
}

void holders_publish(Holders *holders, Capture *capture) {
    Snapshot *snapshot = capture->snapshot;
    size_t site_count = snapshot->sites.count;
    pages_discard(holders->steps, (size_t)1 << holders->step_log2, sizeof(Step));
    uint32_t *best = arena_take(snapshot->arena, site_count, sizeof *best);
    if (best == NULL) {
        return;
    }
    holders->links[0] = (Link){0};
    for (uint32_t index = 1; index < holders->count; index++) {
        const Link *link = &holders->links[index];
        uint32_t row =
            link->site < capture->counts[TABLE_SITES] ? capture->site_rows[link->site] : 0;
        if (link->held.bytes > holders->links[best[row]].held.bytes) {
            best[row] = index;
        }
    }
    Ranked largest[SITES_WITH_CHAINS];
    size_t count = 0;
    for (size_t row = 1; row < site_count; row++) {
        Ranked site = {holders->links[best[row]].held.bytes, row};
        if (best[row] != 0) {
            count = keep_largest(largest, count, SITES_WITH_CHAINS, site);
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t holder = publish_link(holders, &holders->links[best[largest[i].value]], capture);
        snapshot->sites.rows[largest[i].value].holder = holder;
    }
    pages_discard(holders->links, holders->count, sizeof(Link));
}

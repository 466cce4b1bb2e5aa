#include "ledger/tallies.h"

#include "ledger/sites.h"

// An index is keyed by site, or with this bit by the tally of the thread that allocated a block.
#define KEY_IS_TALLY ((uint32_t)1 << 31)

static SiteQuestion *may_choose_site;
static Index shared_tallies;
static uint32_t stackless_tally;
static uint32_t last_owner;
static size_t spares_taken;

// The high half differs for every key, so whatever an index finds under it is a match.
static uint64_t hash_of_key(uint32_t key) {
    uint32_t mixed = key * 0x9E3779B1U;
    return (uint64_t)(mixed ^ mixed >> 16) << 32;
}

static bool always_matches(uint32_t, const void *) {
    return true;
}

FAST_PATH uint32_t find(const Index *index, uint32_t key) {
    return index_find(index, hash_of_key(key), always_matches, NULL);
}

// With the ledger's lock held.
static uint32_t append_tally(uint32_t site, uint32_t owner) {
    uint32_t index = ledger_has_room_for(TABLE_TALLIES, site == ledger.header->stackless_site)
                         ? ledger_reserve(TABLE_TALLIES, 1)
                         : 0;
    if (index != 0) {
        *tally_at(index) =
            (Tally){.site = site & (LEDGER_ROW_LIMIT - 1),
                    .needs_care = owner == TALLY_OWNER_NONE ||
                                  (ledger_site_at(site)->flags & SITE_IS_LOADERS) != 0,
                    .may_be_chosen = may_choose_site(site),
                    .owner = (uint8_t)owner};
        ledger_publish(TABLE_TALLIES, index, 1);
    }
    return index;
}

uint32_t tally_add_first(const ThreadTallies *mine, uint32_t site) {
    return mine->owner != TALLY_OWNER_UNNUMBERED ? append_tally(site, mine->owner) : 0;
}

typedef struct {
    uint32_t site;
    uint32_t owner;
} TallyKey;

static uint32_t make_tally(const void *key) {
    const TallyKey *wanted = key;
    return append_tally(wanted->site, wanted->owner);
}

// 0 if there is no room.
static uint32_t find_or_add(Index *index, uint32_t site, uint32_t owner) {
    return index_find_or_add(index, hash_of_key(site), always_matches, make_tally,
                             &(TallyKey){site, owner});
}

bool tallies_start(SiteQuestion *may_choose) {
    may_choose_site = may_choose;
    shared_tallies = (Index){0};
    last_owner = TALLY_OWNER_NONE;
    spares_taken = 0;
    uint32_t tally = find_or_add(&shared_tallies, ledger.header->stackless_site, TALLY_OWNER_NONE);
    stackless_tally = tally != 0 ? tally : stackless_tally;
    lock_acquire(&ledger_lock);
    bool has_blank_detail =
        ledger.chunks[0][TABLE_DETAILS] != NULL || ledger_reserve(TABLE_DETAILS, 1) != 0;
    lock_release(&ledger_lock);
    return tally != 0 && has_blank_detail;
}

void tallies_open(ThreadTallies *mine) {
    last_owner = MIN(last_owner + 1, TALLY_OWNER_UNNUMBERED);
    *mine = (ThreadTallies){.owner = last_owner};
}

static uint32_t find_own(const ThreadTallies *mine, uint32_t site) {
    uint32_t first = ledger_site_at(site)->first_tally;
    return first != 0 && tally_at(first)->owner == mine->owner ? first : find(&mine->index, site);
}

// Notes a use of a shared tally. True if the thread's index may now take an entry in its place.
static bool earns_entry(ThreadTallies *mine) {
    return ++mine->shared_uses % SHARED_USES_PER_TALLY == 0 &&
           (mine->index.count < TALLIES_PER_THREAD || ATOMIC_ADD(spares_taken, 1) <= SPARE_TALLIES);
}

// 0 if there is no room.
static uint32_t find_or_add_own(ThreadTallies *mine, uint32_t site) {
    uint32_t own = find_own(mine, site);
    return own != 0 ? own : find_or_add(&mine->index, site, TALLY_OWNER_UNNUMBERED);
}

static uint32_t shared_tally(uint32_t site) {
    uint32_t tally = find_or_add(&shared_tallies, site, TALLY_OWNER_NONE);
    return tally != 0 ? tally : stackless_tally;
}

uint32_t tally_for_site(ThreadTallies *mine, uint32_t site) {
    uint32_t own = find_own(mine, site);
    return own != 0 ? own : tally_instead_of_shared(mine, shared_tally(site));
}

uint32_t tally_instead_of_shared(ThreadTallies *mine, uint32_t shared) {
    uint32_t own = earns_entry(mine) ? find_or_add_own(mine, tally_at(shared)->site) : 0;
    return own != 0 ? own : shared;
}

SLOW_PATH static uint32_t counterpart_of(ThreadTallies *mine, uint32_t theirs) {
    uint32_t site = tally_at(theirs)->site;
    uint32_t own = earns_entry(mine) ? find_or_add_own(mine, site) : 0;
    if (own != 0 && index_make_room(&mine->index)) {
        index_add(&mine->index, hash_of_key(theirs | KEY_IS_TALLY), own);
    }
    return own != 0 ? own : shared_tally(site);
}

// The other thread may be writing its tally all the time, so the usual case does not read that.
Tally *tally_for_remote_free(ThreadTallies *mine, LedgerThread *thread, uint32_t theirs) {
    uint32_t index = find(&mine->index, theirs | KEY_IS_TALLY);
    Tally *tally = tally_at(LIKELY(index != 0) ? index : counterpart_of(mine, theirs));
    tally_need_detail(tally);
    tally_raise(tally, &tally_detail(tally)->remote_frees, 1);
    thread->remote_frees++;
    return tally;
}

void tally_add_detail(Tally *tally) {
    static const TallyDetail empty = {.smallest = UINT64_MAX};
    lock_acquire(&ledger_lock);
    if (tally->detail == 0) {
        STORE_RELEASE(tally->detail, ledger_append(TABLE_DETAILS, &empty, sizeof empty));
        ledger.header->lacks_details |= tally->detail == 0;
    }
    lock_release(&ledger_lock);
}

// A shared tally keeps all its sizes in its detail.
static void add_shared_allocation(Tally *tally, LedgerThread *thread, size_t size) {
    TallyDetail *detail = tally_detail(tally);
    if (size < LOAD_RELAXED(detail->smallest) || size > LOAD_RELAXED(detail->largest)) {
        lock_acquire(&ledger_lock);
        STORE_RELAXED(detail->smallest, MIN(detail->smallest, size));
        STORE_RELAXED(detail->largest, MAX(detail->largest, size));
        lock_release(&ledger_lock);
    }
    tally_touch(tally);
    ATOMIC_ADD(tally->allocations, 1);
    ATOMIC_ADD(tally->allocated, size);
    counts_add_sized_allocation(thread, size);
}

void tally_add_allocation(Tally *tally, LedgerThread *thread, size_t size) {
    if (tally_is_shared(tally) || size > TALLY_LARGEST_USUAL) {
        tally_need_detail(tally);
    }
    if (tally_is_shared(tally)) {
        add_shared_allocation(tally, thread, size);
    } else {
        tally_add_own_allocation(tally, thread, size);
    }
}

void tally_add_lifetime(Tally *tally, uint64_t lifetime, uint32_t weight) {
    tally_need_detail(tally);
    TallyDetail *detail = tally_detail(tally);
    lock_acquire(&ledger_lock);
    detail->lifetime_total += (float)lifetime * (float)weight;
    detail->lifetime_weight += (float)weight;
    lock_release(&ledger_lock);
    size_t bucket = 0;
    for (uint64_t limit = MICROSECOND; lifetime >= limit && bucket + 1 < LIFETIME_BUCKETS;
         limit *= 10) {
        bucket++;
    }
    ATOMIC_ADD(ledger.header->lifetimes[bucket], weight);
}

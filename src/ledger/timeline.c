#include "ledger/timeline.h"

#include <string.h>

#include "base/sort.h"
#include "ledger/counts.h"
#include "ledger/sites.h"
#include "os/own_memory.h"
#include "os/process.h"

#define FIRST_INTERVAL (2 * MILLISECOND)

// A point reads every tally, so with many of them points are spaced to take this share of the time.
#define COST_ONE_IN 200

// Whether a site is rising is judged over stretches of this share of the run so far, so that a slow
// leak counts in a busy program. One rise after a long pause counts for no more than two of them.
#define STRETCH_ONE_IN 8

static Lock lock;
static uint64_t due = FIRST_INTERVAL;
static uint64_t interval = FIRST_INTERVAL;
static uint64_t previous_time;
static uint64_t judged_at;
static int64_t *site_bytes;
static size_t site_capacity;

static bool sum_tallies(size_t site_count) {
    if (site_count > site_capacity) {
        own_release(site_bytes, site_capacity * sizeof *site_bytes);
        site_bytes = own_allocate(2 * site_count * sizeof *site_bytes);
        site_capacity = site_bytes != NULL ? 2 * site_count : 0;
    }
    if (site_bytes == NULL) {
        return false;
    }
    memset(site_bytes, 0, site_count * sizeof *site_bytes);
    uint32_t tally_count = LOAD_ACQUIRE(ledger.counts[TABLE_TALLIES]);
    for (uint32_t index = MAX(ledger.header->first_own_tally, 1); index < tally_count; index++) {
        const Tally *tally = tally_at(index);
        if (tally->allocated != tally->freed && tally->site < site_count) {
            site_bytes[tally->site] += (int64_t)(tally->allocated - tally->freed);
        }
    }
    return true;
}

static void follow_sites(PointRow *point) {
    size_t site_count = LOAD_ACQUIRE(ledger.counts[TABLE_SITES]);
    if (site_count == 0 || !sum_tallies(site_count)) {
        return;
    }
    uint64_t stretch = point->time / STRETCH_ONE_IN;
    bool is_judging = previous_time == 0 || point->time - judged_at >= stretch;
    uint32_t elapsed = (uint32_t)(MIN(point->time - judged_at, 2 * stretch) / MILLISECOND);
    judged_at = is_judging ? point->time : judged_at;
    Ranked largest[POINT_SITES];
    size_t count = 0;
    for (uint32_t index = 1; index < site_count; index++) {
        LedgerSite *site = ledger_site_at(index);
        if (previous_time == 0 && site->highest != 0) {
            site->highest = 0; // a forking parent's
            site->rising_milliseconds = 0;
        }
        if (site_bytes[index] <= 0) {
            continue;
        }
        if (is_judging && (float)site_bytes[index] > site->highest) {
            // Its first sighting shows that it exists, not that it grows.
            site->rising_milliseconds += site->highest != 0 ? elapsed : 0;
            site->highest = (float)site_bytes[index];
        }
        count =
            keep_largest(largest, count, POINT_SITES, (Ranked){(uint64_t)site_bytes[index], index});
    }
    for (size_t i = 0; i < count; i++) {
        point->site_bytes[i] = largest[i].key;
        point->sites[i] = (uint32_t)largest[i].value;
    }
}

// Of each pair the higher stays, so that spikes survive.
static void halve(LedgerHeader *header) {
    for (size_t pair = 0; pair < LEDGER_POINT_LIMIT / 2; pair++) {
        const PointRow *first = &header->points[2 * pair];
        header->points[pair] = first[0].live > first[1].live ? first[0] : first[1];
    }
    header->point_count = LEDGER_POINT_LIMIT / 2;
    interval = MAX(interval, previous_time / (LEDGER_POINT_LIMIT / 2));
}

void timeline_advance(uint64_t now) {
    if (now < LOAD_RELAXED(due) || !lock_try(&lock)) {
        return;
    }
    if (now >= due) {
        LedgerHeader *header = ledger.header;
        PointRow point = {
            .time = now, .live = ledger_totals().live.bytes, .resident = process_resident_size()};
        follow_sites(&point);
        previous_time = now;
        if (header->point_count >= LEDGER_POINT_LIMIT) {
            halve(header);
        }
        header->points[header->point_count] = point;
        STORE_RELEASE(header->point_count, header->point_count + 1);
        // Judged by the work, not the clock, which also runs while this thread is preempted.
        const uint64_t fixed_cost = 10 * MICROSECOND;
        const uint64_t cost_per_tally = 20;
        uint64_t cost = fixed_cost + cost_per_tally * LOAD_RELAXED(ledger.counts[TABLE_TALLIES]);
        STORE_RELAXED(due, now + MAX(interval, cost * COST_ONE_IN));
    }
    lock_release(&lock);
}

void timeline_restart(void) {
    // A thread that is gone may have been in the middle of a point.
    lock = (Lock){0};
    site_bytes = NULL;
    site_capacity = previous_time = 0;
    due = interval = FIRST_INTERVAL;
}

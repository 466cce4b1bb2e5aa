#include "ledger/timeline.h"

#include <string.h>

#include "base/sort.h"
#include "ledger/counts.h"
#include "ledger/sites.h"
#include "os/process.h"

#define FIRST_INTERVAL (2 * MILLISECOND)

// A point reads every tally, so with many of them points are spaced to take this share of the time.
#define COST_ONE_IN 200

// Threads share the cache line of `stirred_at`, so it is written no more often than this.
#define STIR_GRAIN (100 * MICROSECOND)

static Lock lock;
static uint64_t due = FIRST_INTERVAL;
static uint64_t interval = FIRST_INTERVAL;
static uint64_t previous_time;
static uint8_t judged_stretch;

// NULL if there is no room for one.
static LedgerTrend *trend_of(LedgerSite *site) {
    if (site->trend == 0) {
        lock_acquire(&ledger_lock);
        STORE_RELEASE(site->trend, ledger_append(TABLE_TRENDS, "", 0));
        lock_release(&ledger_lock);
    }
    return site->trend != 0 ? ledger_row(TABLE_TRENDS, site->trend) : NULL;
}

static void sum_tallies(void) {
    uint32_t tally_count = LOAD_ACQUIRE(ledger.counts[TABLE_TALLIES]);
    for (uint32_t index = MAX(ledger.header->first_own_tally, 1); index < tally_count; index++) {
        const Tally *tally = tally_at(index);
        uint64_t live = tally->allocated - tally->freed;
        LedgerTrend *trend = live != 0 ? trend_of(ledger_site_at(tally->site)) : NULL;
        if (trend != NULL) {
            trend->live += (int64_t)live;
        }
    }
}

static void follow_sites(PointRow *point) {
    sum_tallies();
    size_t site_count = LOAD_ACQUIRE(ledger.counts[TABLE_SITES]);
    uint8_t stretch = rise_stretch_at(point->time);
    bool is_judging = previous_time == 0 || stretch != judged_stretch;
    judged_stretch = stretch;
    Ranked largest[POINT_SITES];
    size_t count = 0;
    for (uint32_t index = ledger.header->stackless_site; index < site_count; index++) {
        uint32_t row = ledger_site_at(index)->trend;
        LedgerTrend *trend = row != 0 ? ledger_row(TABLE_TRENDS, row) : NULL;
        if (trend == NULL || trend->live == 0) {
            continue;
        }
        if (trend->live > 0 && is_judging) {
            rise_follow(&trend->rise, (uint64_t)trend->live, stretch);
        }
        if (trend->live > 0) {
            count =
                keep_largest(largest, count, POINT_SITES, (Ranked){(uint64_t)trend->live, index});
        }
        trend->live = 0;
    }
    for (size_t i = 0; i < count; i++) {
        point->site_bytes[i] = largest[i].key;
        point->sites[i] = (uint32_t)largest[i].value;
    }
}

// The area by which the picture would change without this point. A little is added for the time
// that it spans, so that the points of a straight line stay evenly spread.
static float significance(const PointRow *point, uint64_t highest) {
    float span = (float)(point[1].time - point[-1].time);
    float area =
        ((float)point->live - (float)point[-1].live) * span -
        ((float)point[1].live - (float)point[-1].live) * (float)(point->time - point[-1].time);
    return MAX(area, -area) + span * (float)(highest + 1) / LEDGER_POINT_LIMIT;
}

// The first, the last and the highest always stay.
static void drop_one_point(LedgerHeader *header) {
    PointRow *last = header->points + LEDGER_POINT_LIMIT - 1;
    const PointRow *highest = last;
    for (const PointRow *point = header->points; point < last; point++) {
        highest = point->live > highest->live ? point : highest;
    }
    PointRow *dropped = header->points + 1 + (highest == header->points + 1);
    float least = significance(dropped, highest->live);
    for (PointRow *point = dropped + 1; point < last; point++) {
        float own = significance(point, highest->live);
        if (point != highest && own < least) {
            least = own;
            dropped = point;
        }
    }
    memmove(dropped, dropped + 1, (size_t)(last - dropped) * sizeof *dropped);
    header->point_count = LEDGER_POINT_LIMIT - 1;
    interval = MAX(interval, previous_time / LEDGER_POINT_LIMIT);
}

static void add_point(const PointRow *point) {
    LedgerHeader *header = ledger.header;
    if (header->point_count >= LEDGER_POINT_LIMIT) {
        drop_one_point(header);
    }
    header->points[header->point_count] = *point;
    STORE_RELEASE(header->point_count, header->point_count + 1);
    previous_time = point->time;
}

void timeline_advance(uint64_t now) {
    uint64_t stirred_at = LOAD_RELAXED(ledger.header->stirred_at);
    if (now > stirred_at + STIR_GRAIN) {
        STORE_RELAXED(ledger.header->stirred_at, now);
    }
    if (now < LOAD_RELAXED(due) || !lock_try(&lock)) {
        return;
    }
    if (now >= due) {
        stirred_at = MAX(stirred_at, previous_time);
        bool has_paused = now > stirred_at + interval;
        PointRow point = {.time = has_paused ? stirred_at : now,
                          .live = ledger_totals().live.bytes,
                          .resident = process_resident_size()};
        follow_sites(&point);
        if (has_paused) {
            add_point(&point);
            point.time = now;
        }
        add_point(&point);
        // Judged by the work, not the clock, which also runs while this thread is preempted.
        const uint64_t fixed_cost = 10 * MICROSECOND;
        const uint64_t cost_per_tally = 50;
        uint64_t cost = fixed_cost + cost_per_tally * LOAD_RELAXED(ledger.counts[TABLE_TALLIES]);
        STORE_RELAXED(due, now + MAX(interval, cost * COST_ONE_IN));
    }
    lock_release(&lock);
}

void timeline_restart(void) {
    // A thread that is gone may have been in the middle of a point.
    lock = (Lock){0};
    previous_time = 0;
    due = interval = FIRST_INTERVAL;
    ledger.header->stirred_at = 0;
}

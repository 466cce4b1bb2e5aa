#include "core/mapped_ranges.h"

#include <string.h>

#include "core/host.h"
#include "core/mapping_sites.h"
#include "core/policy.h"
#include "ledger/mapped.h"
#include "ledger/timeline.h"
#include "os/process.h"
#include "os/signals.h"
#include "trace/exports.h"

static_assert(sizeof(RangeRow) == sizeof(LedgerRange) &&
                  offsetof(RangeRow, tag) == offsetof(LedgerRange, moment) &&
                  offsetof(RangeRow, size) == offsetof(LedgerRange, size) &&
                  offsetof(RangeRow, extra) == offsetof(LedgerRange, counted_in),
              "LedgerRange says what a row of this table holds");

// The table's lock is given up on if nothing happens to the table for this long.
#define LOCK_PATIENCE (10 * SECOND)

RangeTable mapped_table;

static uint64_t moment;    // how many changes there have been
static uint64_t added_at;  // the moment of the latest row
static uint64_t forked_at; // rows up to this moment are a parent's
static bool was_recording; // for a fork child
static bool has_been_called;

// A child that Puddle cannot follow finds it off.
static ZEROED_BY_FORK bool is_recording;

static void set_recording(bool is_on) {
    STORE_RELAXED(was_recording, is_on);
    STORE_RELAXED(is_recording, is_on);
    STORE_RELAXED(ledger.header->knows_mapped, is_on && LOAD_RELAXED(has_been_called));
}

// An mmap that comes before Puddle's may pass no calls on. The first to arrive shows that it does.
void mapped_ranges_start(void) {
    has_been_called = exports_overrider("mmap") == NULL;
    set_recording(true);
}

uint64_t mapped_ranges_moment(void) {
    return LOAD_ACQUIRE(moment);
}

bool mapped_ranges_exist(void) {
    return LOAD_RELAXED(mapped_table.count) != 0;
}

bool mapped_ranges_are_own(void) {
    return mapped_ranges_exist() && LOAD_RELAXED(added_at) > forked_at;
}

static void count(const RangeRow *row, uint64_t sign) {
    if (row->tag > forked_at) {
        LedgerMapped *counts = ledger_mapped_at(row->extra & ~RANGE_IS_PART);
        STORE_RELAXED(counts->bytes, counts->bytes + sign * row->size);
        STORE_RELAXED(counts->ranges, counts->ranges + sign);
    }
}

// False if memory ran out.
static bool add(RangeRow like, Range range) {
    if (range.start >= range.end) {
        return true;
    }
    like.start = range.start;
    like.size = range.end - range.start;
    count(&like, 1);
    return ranges_add(&mapped_table, like) != NULL;
}

// Takes `range` out of the rows that were added up to `latest`. What is left of them gets `flags`.
static bool cut(Range range, uint64_t latest, uint32_t flags) {
    bool is_whole = true;
    for (RangeRow *row; (row = ranges_first_overlapping(&mapped_table, range)) != NULL;) {
        RangeRow old = *row;
        Range had = range_of_row(&old);
        if (old.tag <= latest) {
            count(&old, (uint64_t)-1);
            ranges_remove(&mapped_table, row);
            old.extra |= flags;
            is_whole &= add(old, (Range){had.start, range.start});
            is_whole &= add(old, (Range){range.end, had.end});
        }
        range.start = had.end;
    }
    return is_whole;
}

static bool apply(const MappingChange *change, uint32_t number, uint64_t now) {
    STORE_RELEASE(moment, moment + 1);
    bool is_whole = cut(change->removed, change->began, 0);
    if (change->added.start >= change->added.end) {
        return is_whole;
    }
    LedgerMapped *counts = ledger_mapped_at(number);
    uint32_t flags = change->is_at_address ? RANGE_IS_PART : 0;
    RangeRow row = {.tag = moment,
                    .site = number != 0 ? counts->site : ledger.header->stackless_site,
                    .extra = number | flags};
    is_whole &= cut(change->added, UINT64_MAX, flags);
    is_whole &= add(row, change->added);
    STORE_RELAXED(added_at, moment);
    counts->remaps += change->call == CALL_MREMAP;
    rise_follow(&counts->rise, counts->bytes, rise_stretch_at(now));
    return is_whole;
}

static void publish_chunk(Range chunk, void *context) {
    size_t *published = context;
    if (*published < LEDGER_RANGE_CHUNKS) {
        ledger.header->range_chunks[(*published)++] =
            (RangeChunk){chunk.start, chunk.end - chunk.start};
    }
}

static void publish_chunks(void) {
    memset(ledger.header->range_chunks, 0, sizeof ledger.header->range_chunks);
    ranges_each_chunk(&mapped_table, publish_chunk, &(size_t){});
}

// The holder is gone for good only in a child that was cloned behind libc's back.
static bool lock_table(void) {
    uint64_t seen;
    do {
        seen = LOAD_RELAXED(moment);
        if (lock_acquire_within(&mapped_table.lock, LOCK_PATIENCE)) {
            return true;
        }
    } while (seen != LOAD_RELAXED(moment));
    return false;
}

// The figures would be wrong from here on, so they read as unmeasured.
static void give_up(void) {
    STORE_RELAXED(is_recording, false);
    if (process_owns_memory()) {
        set_recording(false);
    }
}

void mapped_ranges_change(const MappingChange *change, Caller caller) {
    if (!LOAD_RELAXED(is_recording)) {
        return;
    }
    bool adds = change->added.start < change->added.end;
    if (change->call == CALL_MMAP && !LOAD_RELAXED(has_been_called)) {
        STORE_RELAXED(has_been_called, true);
        set_recording(true);
    }
    bool has_site = adds && is_checking() && mapping_sites_are_at_hand();
    uint32_t number = has_site ? mapping_sites_find(change->call, caller) : 0;
    uint64_t now = adds ? ledger_read_clock() : 0;

    SignalSet mask = signals_block_all();
    bool is_recorded = lock_table();
    if (is_recorded) {
        size_t capacity = mapped_table.capacity;
        is_recorded = apply(change, number, now);
        if (mapped_table.capacity != capacity) {
            publish_chunks();
        }
        lock_release(&mapped_table.lock);
    }
    if (!is_recorded) {
        give_up();
    }
    signals_restore(mask);

    if (has_site) {
        timeline_advance(now);
        host_pulse(now);
    }
}

// A fork does not take the table's lock, since a handler that mapped meanwhile would wait for it.
void mapped_ranges_note_fork(bool is_heir) {
    bool is_torn = mapped_table.lock.state != LOCK_FREE;
    if (is_torn) {
        ranges_abandon(&mapped_table);
    }
    if (!is_heir) {
        forked_at = moment;
        ledger_mapped_restart();
    }
    if (is_torn || mapped_table.capacity != 0) {
        publish_chunks();
    }
    set_recording(was_recording && !(is_torn && is_heir));
}

MappedRange *mapped_ranges_list(Arena *arena, size_t *count) {
    size_t listed;
    const Ranked *rows = ranges_list(&mapped_table, arena, &listed);
    MappedRange *list = rows != NULL ? arena_take(arena, listed + 1, sizeof *list) : NULL;
    *count = 0;
    for (size_t i = 0; list != NULL && i < listed; i++) {
        // Where other threads run on, a row may have become another since it was listed.
        LedgerRange row;
        memcpy(&row, ranges_listed_row(&rows[i]), sizeof row);
        bool follows = *count == 0 || list[*count - 1].range.end <= row.start;
        if (row.site != 0 && row.start == rows[i].key && follows) {
            list[(*count)++] = mapped_range_of(&row, ledger.header);
        }
    }
    return list;
}

#include "text/statistics.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "snapshot/vocabulary_names.h"
#include "text/site_tables.h"

#define BAR_WIDTH 20
#define RARE_PERCENT 2
#define TIMELINE_ROWS 8
#define USUAL_THREAD_LIMIT 8

// A shorter run's timeline shows only start-up.
#define SHORTEST_TIMELINE (100 * MILLISECOND)

static bool is_positive(uint64_t figure) {
    return figure != 0 && figure != UNMEASURED;
}

static void put_totals(Page *page) {
    const SnapshotProcess *process = &page->snapshot->process;
    Buffer *out = page->out;
    page_table(page, process->is_fork ? "Statistics, since the fork" : "Statistics");
    buffer_format(out, "  calls      %s (%s in all), %s\n",
                  figure_counted(process->allocations, "allocation").text,
                  figure_size(process->allocated).text,
                  figure_counted(process->frees, "free").text);
    buffer_format(out, "  live       %s\n  peak       %s", figure_amount(process->live).text,
                  figure_bytes(process->peak).text);
    if (is_positive(process->peak_error)) {
        buffer_format(out, " (to within %s)", figure_size(process->peak_error).text);
    }
    if (is_positive(process->peak_time)) {
        buffer_format(out, " after %s", figure_time(process->peak_time).text);
    }
    page_put(page, "\n");
    if (is_positive(process->temporary)) {
        buffer_format(out, "  temporary  %s (%u%%) freed before their thread's next allocation\n",
                      figure_counted(process->temporary, "block").text,
                      percent_of(process->temporary, process->allocations));
    }
    if (is_positive(process->grows) || is_positive(process->moves)) {
        buffer_format(out, "  realloc    grew a block %s, moved one %s and copied %s\n",
                      figure_counted(process->grows, "time").text,
                      figure_counted(process->moves, "time").text,
                      figure_size(process->copied).text);
    }
    if (process->thread_total > 1) {
        buffer_format(out, "  threads    %s; frees of another thread's block: %s\n",
                      figure_count(process->thread_total).text,
                      figure_count(process->remote_frees).text);
    }
    if (is_positive(process->guarded) || is_positive(process->guard_fallbacks)) {
        buffer_format(out, "  guarded    %s; %s more were chosen but got only walls\n",
                      figure_counted(process->guarded, "block").text,
                      figure_count(process->guard_fallbacks).text);
    }
    if (is_positive(process->stackless)) {
        buffer_format(out, "  no stack   %s, because the table of sites was full\n",
                      figure_counted(process->stackless, "allocation").text);
    }
}

// Returns the bar's length.
static size_t put_bar(Page *page, uint64_t value, uint64_t largest) {
    size_t length = (percent_of(value, largest) * BAR_WIDTH + 99) / 100;
    if (length != 0) {
        page_put(page, "  ");
        buffer_repeat(page->out, '*', length);
    }
    return length;
}

static uint64_t sum(const uint64_t *counts, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += counts[i];
    }
    return total;
}

// Neighbouring sizes that are rare share a row.
static bool is_rare(uint64_t calls, uint64_t total) {
    return percent_of(calls, total) < RARE_PERCENT;
}

static void put_sizes(Page *page) {
    const uint64_t *counts = page->snapshot->process.sizes;
    uint64_t total = sum(counts, SIZE_BUCKETS);
    if (total == 0) {
        return;
    }
    page_table(page, "Sizes");
    PAGE_CELLS(page, "from", "below", "calls", "share");
    page_put(page, "\n");
    for (size_t first = 0, past = 1; first < SIZE_BUCKETS; first = past++) {
        if (counts[first] == 0) {
            continue;
        }
        for (size_t next = past;
             next < SIZE_BUCKETS && is_rare(counts[first], total) && is_rare(counts[next], total);
             next++) {
            past = counts[next] != 0 ? next + 1 : past;
        }
        uint64_t calls = sum(counts + first, past - first);
        PAGE_CELLS(page, figure_size(first != 0 ? (uint64_t)1 << first : 0).text,
                   past < SIZE_BUCKETS ? figure_size((uint64_t)1 << past).text : "",
                   figure_count(calls).text, figure_share(calls, total).text);
        put_bar(page, calls, total);
        page_put(page, "\n");
    }
}

static void put_lifetimes(Page *page) {
    const uint64_t *counts = page->snapshot->process.lifetimes;
    uint64_t total = sum(counts, LIFETIME_BUCKETS);
    if (total == 0) {
        return;
    }
    page_table(page, "Lifetimes of freed blocks (sampled)");
    for (size_t bucket = 0; bucket < LIFETIME_BUCKETS; bucket++) {
        if (counts[bucket] != 0) {
            buffer_format(page->out, "  %-12s%10s", lifetime_name(bucket),
                          figure_share(counts[bucket], total).text);
            put_bar(page, counts[bucket], total);
            page_put(page, "\n");
        }
    }
}

static void put_thread(Page *page, const SnapshotThread *thread) {
    const ThreadRow *counts = &thread->counts;
    char id[sizeof "4294967295"];
    snprintf(id, sizeof id, "%" PRIu32, counts->id);
    PAGE_CELLS(page, id, figure_count(counts->allocations).text,
               figure_size(counts->allocated).text, figure_count(counts->frees).text,
               figure_count(counts->remote_frees).text);
    page_put(page, thread->name[0] != '\0' ? "  " : "");
    buffer_append_escaped(page->out, thread->name);
    page_put(page, counts->has_ended ? "  (ended)\n" : "\n");
}

static void put_threads(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    const SnapshotProcess *process = &snapshot->process;
    if (snapshot->threads.count < 2) {
        return;
    }
    Shortlist busiest = shortlist_open(
        page->out->arena, MIN(page_limit(page, USUAL_THREAD_LIMIT), snapshot->threads.count));
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const ThreadRow *thread = &snapshot->threads.rows[i].counts;
        shortlist_offer(&busiest, thread->allocations + thread->frees + 1, i, (Amount){0});
    }
    shortlist_close(&busiest);

    page_table(page, "Threads");
    PAGE_CELLS(page, "thread", "allocations", "bytes", "frees", "of others'");
    page_put(page, "\n");
    Amount allocated = {process->allocated, process->allocations};
    uint64_t frees = process->frees;
    for (size_t i = 0; i < busiest.count; i++) {
        const SnapshotThread *thread = &snapshot->threads.rows[busiest.items[i].value];
        put_thread(page, thread);
        amount_subtract(&allocated, (Amount){thread->counts.allocated, thread->counts.allocations});
        frees -= MIN(thread->counts.frees, frees);
    }
    if (process->thread_total > busiest.count) {
        PAGE_CELLS(page, "", figure_count(allocated.blocks).text, figure_size(allocated.bytes).text,
                   figure_count(frees).text);
        buffer_format(page->out, "  in %s\n",
                      figure_counted(process->thread_total - busiest.count, "more thread").text);
    }
}

static const SnapshotPoint *highest_point(const SnapshotPoint *first, const SnapshotPoint *end) {
    const SnapshotPoint *highest = first;
    for (const SnapshotPoint *point = first; point < end; point++) {
        highest = point->live > highest->live ? point : highest;
    }
    return highest;
}

static void put_point(Page *page, const SnapshotPoint *point, uint64_t largest) {
    PAGE_CELLS(page, figure_time(point->time).text,
               point->resident != UNMEASURED ? figure_size(point->resident).text : "-",
               figure_size(point->live).text);
    size_t bar = put_bar(page, point->live, largest);
    if (point->sites[0] != 0) {
        buffer_repeat(page->out, ' ', BAR_WIDTH - bar + (bar != 0 ? 2 : 4));
        page_headline(page, &page->snapshot->sites.rows[point->sites[0]]);
    }
    page_put(page, "\n");
}

// Each row is the highest point of its stretch of the run, so that no spike falls between rows. A
// point that only ends a pause belongs to the row before, which lasts until the next row's time.
static void put_timeline(Page *page) {
    const SnapshotPoint *first = page->snapshot->timeline.rows;
    const SnapshotPoint *end = first + page->snapshot->timeline.count;
    uint64_t duration = page->snapshot->process.duration;
    if (end - first < 2 || duration < SHORTEST_TIMELINE) {
        return;
    }
    page_table(page, "Timeline, with the site that held most");
    PAGE_CELLS(page, "from", "resident", "heap");
    page_put(page, "\n");
    uint64_t largest = highest_point(first, end)->live;
    uint64_t stretch = duration / TIMELINE_ROWS;
    while (first < end) {
        const SnapshotPoint *past = first + 1;
        while (past < end && past->time / stretch == first->time / stretch) {
            past++;
        }
        const SnapshotPoint *highest = highest_point(first, past);
        put_point(page, highest, largest);
        // Where the stretch ends in a long pause at a lower level, that level is a row too.
        const SnapshotPoint *last = past - 1;
        uint64_t next_time = past < end ? past->time : duration;
        if (last->live < highest->live && next_time > last->time + stretch) {
            put_point(page, last, largest);
        }
        for (first = past; first < end && first->live == last->live;) {
            first++;
        }
    }
}

void text_statistics(Page *page, SiteLists *chosen) {
    put_totals(page);
    text_site_tables(page, chosen);
    put_sizes(page);
    put_lifetimes(page);
    put_threads(page);
    put_timeline(page);
}

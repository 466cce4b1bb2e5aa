#include "cli/records/merge.h"

#include "base/numbers.h"
#include "base/sort.h"
#include "cli/basics/messages.h"
#include "cli/records/merge_rows.h"
#include "snapshot/measure.h"
#include "snapshot/verdict.h"

#define THREAD_LIMIT 64
#define NOTE_LIMIT 12

typedef struct {
    Snapshot *const *rows;
    size_t count;
} Parts;

static bool is_measured(const Snapshot *part) {
    return part->process.unmeasured_reason == 0;
}

static void add_memory(SnapshotMemory *sum, const SnapshotMemory *more) {
    figure_add(&sum->resident, more->resident);
    figure_add(&sum->requested, more->requested);
    figure_add(&sum->untouched, more->untouched);
    figure_add(&sum->rounding, more->rounding);
    figure_add(&sum->walls, more->walls);
    figure_add(&sum->quarantine, more->quarantine);
    figure_add(&sum->caches, more->caches);
    figure_add(&sum->empty, more->empty);
    figure_add(&sum->metadata, more->metadata);
    figure_add(&sum->not_heap, more->not_heap);
}

static void add_totals(SnapshotProcess *sum, const SnapshotProcess *more) {
    sum->thread_total += more->thread_total;
    sum->allocations += more->allocations;
    sum->frees += more->frees;
    sum->allocated += more->allocated;
    amount_add(&sum->live, more->live);
    figure_add(&sum->temporary, more->temporary);
    figure_add(&sum->remote_frees, more->remote_frees);
    sum->grows += more->grows;
    sum->moves += more->moves;
    sum->copied += more->copied;
    sum->stackless += more->stackless;
    for (size_t i = 0; i < SIZE_BUCKETS; i++) {
        sum->sizes[i] += more->sizes[i];
    }
    for (size_t i = 0; i < LIFETIME_BUCKETS; i++) {
        sum->lifetimes[i] += more->lifetimes[i];
    }
    for (size_t i = 0; i < LEAK_KINDS && more->scan != SCAN_NONE; i++) {
        amount_add(&sum->leaks[i], more->leaks[i]);
    }
    amount_add(&sum->hidden, more->hidden);
    sum->error_total += more->error_total;
    sum->hidden_errors += more->hidden_errors;
    figure_add(&sum->hash_lookups, more->hash_lookups);
    figure_add(&sum->hash_second_probes, more->hash_second_probes);
    sum->guarded += more->guarded;
    sum->guard_fallbacks += more->guard_fallbacks;
    add_memory(&sum->memory, &more->memory);
    sum->resident_in_mappings += more->resident_in_mappings;
}

// A sum is known if every process knows its share. As in the heap's sums, a process that was not
// measured at all is left out. Unreferenced mappings are shown even if only some were scanned for.
static void merge_mappings(SnapshotProcess *whole, Parts parts) {
    uint64_t known_to_all = KNOWS_MAPPED | KNOWS_MAPPED_RESIDENT | KNOWS_UNREFERENCED;
    uint64_t known_to_any = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const SnapshotProcess *part = &parts.rows[i]->process;
        if (is_measured(parts.rows[i]) || part->mappings_known != 0) {
            known_to_all &= part->mappings_known;
            known_to_any |= part->mappings_known;
            mappings_add(&whole->mappings, &part->mappings);
        }
    }
    whole->mappings_known = (known_to_all & known_to_any) |
                            (whole->mappings.unreferenced.blocks != 0 ? KNOWS_UNREFERENCED : 0);
}

// The whole goes by the name and the ending of the last program that the first process ran.
static const Snapshot *leader(Parts parts) {
    const Snapshot *found = parts.rows[0];
    for (size_t i = 1; i < parts.count && found->process.ending == ENDING_EXEC; i++) {
        found = parts.rows[i]->process.pid == found->process.pid ? parts.rows[i] : found;
    }
    return found;
}

static const Snapshot *highest_peak(Parts parts) {
    const Snapshot *found = NULL;
    for (size_t i = 0; i < parts.count; i++) {
        const Snapshot *part = parts.rows[i];
        if (is_measured(part) && (found == NULL || part->process.peak > found->process.peak)) {
            found = part;
        }
    }
    return found;
}

static void set_identity(RowMerger *merger, Parts parts, const Snapshot *first) {
    SnapshotProcess *whole = &merger->whole->process;
    *whole = (SnapshotProcess){
        .pid = first->process.pid,
        .parent_pid = first->process.parent_pid,
        .program = row_merger_text(merger, first, first->process.program),
        .command = row_merger_text(merger, first, first->process.command),
        .options = row_merger_text(merger, first, first->process.options),
        .mode = MODE_FAST,
        .is_merged = true,
        .ending = first->process.ending,
        .status = first->process.status,
        .started_at = parts.rows[0]->process.started_at,
    };
    for (size_t i = 0; i < parts.count; i++) {
        const SnapshotProcess *part = &parts.rows[i]->process;
        whole->duration =
            MAX(whole->duration, part->started_at - whole->started_at + part->duration);
        // Of the modes that record sites, the one that checks less speaks for the whole.
        whole->mode =
            part->mode != MODE_FAST && whole->mode != MODE_WATCH ? part->mode : whole->mode;
    }
}

static void set_peak(Snapshot *whole, const Snapshot *highest, size_t count) {
    const SnapshotProcess *part = &highest->process;
    whole->process.peak = part->peak;
    whole->process.peak_time = part->started_at - whole->process.started_at + part->peak_time;
    whole->process.peak_error = part->peak_error;
    if (count > 1) {
        snapshot_note(whole,
                      "Figures are sums over %zu processes; the peak is the highest of one, %s "
                      "(pid %u).",
                      count, snapshot_text(highest, part->program), part->pid);
    }
}

static void note_share(Snapshot *whole, size_t some, size_t count, const char *what) {
    if (some != 0 && count > 1) {
        snapshot_note(whole, "%zu of %zu processes %s.", some, count, what);
    }
}

static void set_coverage(Snapshot *whole, Parts parts, const Snapshot *first) {
    size_t unmeasured = 0;
    size_t scans[SCAN_KINDS] = {0};
    size_t endings[ENDING_KINDS] = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const SnapshotProcess *part = &parts.rows[i]->process;
        unmeasured += !is_measured(parts.rows[i]);
        scans[part->scan] += is_measured(parts.rows[i]);
        endings[part->ending] += is_measured(parts.rows[i]);
    }
    // The whole bears the first process's name, so its helpers alone cannot make it "nothing lost".
    const Amount *leaks = whole->process.leaks;
    bool has_leaks = leaks[LEAK_LOST].blocks + leaks[LEAK_INDIRECT].blocks != 0;
    bool any_scanned = scans[SCAN_COMPLETE] + scans[SCAN_PARTIAL] != 0 &&
                       (has_leaks || !is_measured(first) || first->process.scan != SCAN_NONE);
    whole->process.scan = scans[SCAN_COMPLETE] == parts.count ? SCAN_COMPLETE
                          : any_scanned                       ? SCAN_PARTIAL
                                                              : SCAN_NONE;
    note_share(whole, unmeasured, parts.count, "could not be measured");
    note_share(whole, endings[ENDING_UNFINISHED], parts.count,
               "died unfinished, and count with the blocks that were live at death");
    note_share(whole, endings[ENDING_RUNNING], parts.count, "had not ended");
    note_share(whole, any_scanned ? scans[SCAN_NONE] : 0, parts.count,
               "had no leak scan, so more may be lost than is shown");
}

// A thousand processes may say the same thing; it is said once.
static void merge_notes(RowMerger *merger, Parts parts) {
    RowIndex seen = {.arena = merger->texts.arena};
    for (size_t i = 0; i < parts.count; i++) {
        const Snapshot *part = parts.rows[i];
        for (size_t n = 0; n < part->notes.count; n++) {
            uint32_t *is_seen =
                row_index_at(&seen, row_merger_text(merger, part, part->notes.rows[n]));
            if (!*is_seen && seen.count <= NOTE_LIMIT) {
                snapshot_note(merger->whole, "%s (pid %u): %s",
                              snapshot_text(part, part->process.program), part->process.pid,
                              snapshot_text(part, part->notes.rows[n]));
            }
            *is_seen = true;
        }
    }
    if (seen.count > NOTE_LIMIT) {
        snapshot_note(merger->whole, "%zu more notes are in the processes' own snapshots.",
                      seen.count - NOTE_LIMIT);
    }
}

static void merge_threads(Snapshot *whole, Parts parts) {
    Ranked busiest[THREAD_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < parts.count; i++) {
        for (size_t n = 0; n < parts.rows[i]->threads.count; n++) {
            const SnapshotThread *thread = &parts.rows[i]->threads.rows[n];
            count = keep_largest(busiest, count, THREAD_LIMIT,
                                 (Ranked){thread->counts.allocations, (uintptr_t)thread});
        }
    }
    SnapshotThread *threads = must(snapshot_add_threads(whole, count));
    for (size_t i = 0; i < count; i++) {
        threads[i] = *(const SnapshotThread *)(uintptr_t)busiest[i].value;
    }
}

static uint32_t merged_site(RowMerger *merger, const Snapshot *part, uint32_t site) {
    return site != 0 ? *row_index_at(&merger->sites, part->sites.rows[site].id) : 0;
}

static void merge_incidents(RowMerger *merger, const Snapshot *part) {
    Incident incident;
    for (size_t i = 0; verdict_incident(part, i, &incident); i++) {
        incident.site = merged_site(merger, part, incident.site);
        verdict_add_incident(merger->whole, &incident);
    }
}

Snapshot *merge_snapshots(Arena *arena, Snapshot *const *rows, size_t count) {
    Parts parts = {rows, count};
    Snapshot *whole = must(arena_take(arena, 1, sizeof *whole));
    snapshot_init(whole, arena);
    must_be_whole(arena);
    Arena scratch = {0};
    RowMerger merger = row_merger_start(whole, &scratch);
    const Snapshot *first = leader(parts);
    const Snapshot *highest = highest_peak(parts);
    set_identity(&merger, parts, first);
    if (highest != NULL) {
        set_peak(whole, highest, count);
    } else {
        whole->process.unmeasured_reason =
            row_merger_text(&merger, first, first->process.unmeasured_reason);
    }
    for (size_t i = 0; i < count; i++) {
        progress_show("merging processes", i, count);
        if (is_measured(rows[i])) {
            add_totals(&whole->process, &rows[i]->process);
        }
        if (is_measured(rows[i]) || has_mappings(rows[i])) {
            row_merger_add(&merger, rows[i], rows[i] == highest);
        }
        merge_incidents(&merger, rows[i]);
    }
    whole->process.crash_site = merged_site(&merger, first, first->process.crash_site);
    merge_mappings(&whole->process, parts);
    set_coverage(whole, parts, first);
    merge_notes(&merger, parts);
    merge_threads(whole, parts);
    arena_release(&scratch);
    must_be_whole(arena);
    return whole;
}

#include "reporting/survey.h"

#include <errno.h>
#include <inttypes.h>

#include "core/items.h"
#include "core/mapped_ranges.h"
#include "heap/locking.h"
#include "ledger/sites.h"
#include "os/files.h"
#include "os/process.h"
#include "reporting/active_rules.h"
#include "reporting/late_errors.h"
#include "reporting/naming.h"
#include "scan/leaks.h"
#include "scan/memory_breakdown.h"
#include "scan/unreferenced.h"
#include "scan/wills.h"
#include "snapshot/capture_residence.h"
#include "snapshot/estimates.h"
#include "snapshot/figures.h"
#include "snapshot/measure.h"
#include "snapshot/saved_form.h"
#include "snapshot/thread_names.h"

#define MAPPINGS_NEARLY_FULL 64

static bool has_opaque_pool;

void survey_note_opaque_pool(const char *sentence) {
    STORE_RELAXED(has_opaque_pool, true);
    ledger_note_with_forks(sentence);
}

static void note_refusals(Snapshot *snapshot, const AddressSpace *space) {
    if (locking_fell_short()) {
        snapshot_note(snapshot, "some blocks were left unlocked in spite of mlockall, so that the "
                                "program kept its limit; `ulimit -l unlimited` locks them all");
    }
    if (pages_refusals() == 0) {
        return;
    }
    uint64_t limit = process_mapping_limit();
    snapshot_note(snapshot, "the system refused %s for memory%s",
                  figure_counted(pages_refusals(), "request").text,
                  space->count + MAPPINGS_NEARLY_FULL >= limit
                      ? "; the process has as many mappings as vm.max_map_count allows"
                      : "");
}

// True if the scan had every root.
static bool note_gaps(Snapshot *snapshot, const World *world, size_t closed_puddles) {
    if (world->missed != 0) {
        snapshot_note(snapshot,
                      "%s could not be stopped: a block held only in their registers may be shown "
                      "as lost, and their stale words may hide one",
                      figure_counted(world->missed, "thread").text);
    }
    if (world->is_uncounted) {
        snapshot_note(snapshot,
                      "the threads could not all be listed, so some may not have been stopped");
    }
    if (closed_puddles != 0) {
        snapshot_note(snapshot,
                      "the program has protected pages of the heap, which could not be read: "
                      "pointers in them were not followed, nor the walls checked in %s",
                      figure_counted(closed_puddles, "puddle").text);
    }
    bool lacks_items = items_are_incomplete();
    if (lacks_items) {
        snapshot_note(snapshot,
                      "some items could not be recorded, because a signal handler "
                      "interrupted Puddle, they were nested too deeply, or memory ran out");
    }
    return !lacks_items && world->missed == 0 && !world->is_uncounted && closed_puddles == 0;
}

static void list_mappings(Survey *survey) {
    if (survey->mappings == NULL) {
        survey->mappings = mapped_ranges_list(survey->snapshot.arena, &survey->mapping_count);
    }
}

static void scan(Survey *survey, Scanner *scanner, size_t closed_puddles,
                 const Viewpoint *viewpoint, int self) {
    Snapshot *snapshot = &survey->snapshot;
    const HeapPause *pause = &survey->pause;
    if (pause->space.list == NULL && !snapshot->arena->exhausted) {
        snapshot_note(snapshot, "there was no leak scan, because /proc could not be read");
    } else if (!pages_readable((uintptr_t)survey)) {
        snapshot_note(snapshot, "there was no leak scan, because a sandbox forbids testing pages");
    } else if (pause->space.list == NULL ||
               !scanner_start(scanner, &pause->space, closed_puddles != 0,
                              survey->first_answered_tally, snapshot->arena) ||
               !leaks_sort(scanner, &survey->capture, &pause->world, viewpoint, self)) {
        snapshot_note(snapshot, "there was no leak scan, because memory ran out");
    } else {
        bool is_whole = note_gaps(snapshot, &pause->world, closed_puddles);
        snapshot->process.scan = is_whole ? SCAN_COMPLETE : SCAN_PARTIAL;
        if (has_mappings(snapshot)) {
            list_mappings(survey);
            unreferenced_find(survey->mappings, survey->mapping_count, scanner, &survey->capture,
                              &pause->world, viewpoint, self);
        }
    }
}

bool survey_take(Survey *survey, const Reporter *reporter, SurveyDepth depth, SurveyUse use,
                 const Viewpoint *viewpoint) {
    *survey = (Survey){.resident = process_resident_size()};
    Snapshot *snapshot = &survey->snapshot;
    uint64_t now = ledger_read_clock();
    depth = is_checking() && ledger.header->unmeasured_reason == 0 ? depth : SURVEY_COUNTS;
    // A child that only goes on to exec has no use for what it inherited.
    uint32_t first_own_tally = ledger.header->first_own_tally;
    survey->first_answered_tally = depth == SURVEY_LEAKS && !viewpoint->is_at_exec
                                       ? wills_first_answered_tally()
                                       : first_own_tally;
    // Many a fork child allocates nothing before its exec.
    bool has_blocks =
        ledger_totals().allocations != 0 || survey->first_answered_tally < first_own_tally;
    if (depth != SURVEY_COUNTS && (has_blocks || mapped_ranges_are_own())) {
        heap_pause_begin(&survey->pause, reporter);
    }
    if (!snapshot_init(snapshot, reporter->arena) ||
        !capture_begin(&survey->capture, snapshot, &ledger)) {
        return false;
    }
    survey->capture.is_only_for_text = use == SURVEY_TO_PRINT;
    survey->capture.keep_sites = active_options.keep_sites;
    capture_everything(&survey->capture);
    thread_names_read(snapshot, 0);
    snapshot->process.duration = now;
    survey->logged_errors = snapshot->errors.count;

    Scanner scanner = {0};
    if (survey->pause.is_on) {
        size_t closed_puddles = late_errors_find(&survey->capture, &survey->pause.space);
        if (depth == SURVEY_LEAKS) {
            scan(survey, &scanner, closed_puddles, viewpoint, reporter->thread);
        }
    } else if (depth == SURVEY_LEAKS) {
        snapshot->process.scan = SCAN_COMPLETE;
    }
    if (LOAD_RELAXED(has_opaque_pool)) {
        snapshot->process.scan = MIN(snapshot->process.scan, SCAN_PARTIAL);
    }
    if (is_watching()) {
        estimates_spread(snapshot, active_options.stack_sample);
    }
    active_rules_apply(snapshot);
    note_refusals(snapshot, &survey->pause.space);
    return true;
}

static void add_residence(Survey *survey) {
    Arena *arena = survey->snapshot.arena;
    AddressSpace space = survey->pause.space;
    if (!survey->pause.is_on) {
        address_space_open(&space, arena);
    }
    list_mappings(survey);
    capture_residence(&survey->capture, &space, survey->mappings, survey->mapping_count);
    if (!survey->pause.is_on) {
        address_space_close(&space);
    }
}

void survey_add_memory_breakdown(Survey *survey) {
    bool has_reach = survey->pause.is_on && survey->snapshot.process.scan != SCAN_NONE;
    if (mapped_ranges_exist()) {
        add_residence(survey);
    }
    memory_breakdown_add(&survey->snapshot, survey->resident,
                         survey->capture.is_only_for_text ? BREAKDOWN_TOTALS
                         : has_reach                      ? BREAKDOWN_WITH_LEAKS_MAP
                                                          : BREAKDOWN_WITH_MAP);
}

int survey_save(Survey *survey, const char *path) {
    naming_save_deleted(&survey->snapshot);
    Buffer bytes = {.arena = survey->snapshot.arena};
    snapshot_encode(&survey->snapshot, &bytes);
    return bytes.is_cut ? -ENOMEM : file_replace(path, bytes.bytes, bytes.size);
}

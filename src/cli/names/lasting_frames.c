#include "cli/names/lasting_frames.h"

#include <string.h>

#include "cli/basics/messages.h"
#include "options/span.h"
#include "snapshot/shortlist.h"
#include "snapshot/wanted_frames.h"

#define LARGEST_SITES 1000

// The system's binaries change only with their packages, and include a build's many compilers.
static bool is_the_systems(const char *path) {
    Span rest = span_of(path);
    span_take(&rest, "/usr");
    return path[0] != '/' ||
           (span_take(&rest, "/") &&
            span_choose(span_take_until(&rest, '/'), "bin sbin lib lib64 libexec", ' ') >= 0);
}

static void want_largest_sites(bool *wanted, const Snapshot *snapshot, Measure measure) {
    Shortlist largest = shortlist_open(snapshot->arena, LARGEST_SITES);
    for (size_t i = 1; i < snapshot->sites.count; i++) {
        shortlist_offer(&largest, measure_of_site(&snapshot->sites.rows[i], measure), i,
                        (Amount){});
    }
    shortlist_close(&largest);
    for (size_t i = 0; i < largest.count; i++) {
        wanted_frames_add_stack(wanted, snapshot, &snapshot->sites.rows[largest.items[i].value]);
    }
}

// A site that allocated nothing has mappings, or is the stack of an error or a crash.
static void want_findings(bool *wanted, const Snapshot *snapshot) {
    for (size_t i = 1; i < snapshot->sites.count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[i];
        if (site->allocations == 0 || site->leaks[LEAK_LOST].blocks != 0 ||
            site->leaks[LEAK_INDIRECT].blocks != 0 || site->leaks[LEAK_POSSIBLE].blocks != 0) {
            wanted_frames_add_stack(wanted, snapshot, site);
        }
    }
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        wanted_frames_add_error(wanted, snapshot, &snapshot->errors.rows[i]);
    }
}

bool *lasting_frames(const Snapshot *snapshot) {
    bool *wanted = must(arena_take(snapshot->arena, snapshot->frames.count, sizeof *wanted));
    bool *is_own = must(arena_take(snapshot->arena, snapshot->modules.count, sizeof *is_own));
    for (size_t i = 1; i < snapshot->modules.count; i++) {
        is_own[i] = !is_the_systems(snapshot_text(snapshot, snapshot->modules.rows[i].path));
    }
    if (memchr(is_own, true, snapshot->modules.count) == NULL) {
        return wanted;
    }
    memset(wanted, snapshot->sites.count <= LARGEST_SITES, snapshot->frames.count);
    want_findings(wanted, snapshot);
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        want_largest_sites(wanted, snapshot, measure);
    }
    for (size_t i = 0; i < snapshot->frames.count; i++) {
        const SnapshotFrame *frame = &snapshot->frames.rows[i];
        wanted[i] =
            (wanted[i] || frame->is_data) && is_own[frame->module] && frame->symbol_count == 0;
    }
    return wanted;
}

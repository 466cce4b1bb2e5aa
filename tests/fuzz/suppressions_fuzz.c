// Whatever the rules, blocks only move between lost and hidden, and a second application is idle.
#include <stdlib.h>
#include <string.h>

#include "suppress/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_origin(const char *message, void *context) {
    (void)context;
    if (strncmp(message, "rules:", strlen("rules:")) != 0 || strchr(message, '\n') != NULL) {
        abort();
    }
}

// One site, with a leak and an error: f inlined in g, called from an unnamed frame.
static void build(Snapshot *snapshot) {
    TextId f = snapshot_save_text(snapshot, "f");
    TextId g = snapshot_save_text(snapshot, "g");
    *snapshot_add_modules(snapshot, 1) = (SnapshotModule){.path = g};
    *snapshot_add_symbols(snapshot, 1) = (SnapshotSymbol){.name = f, .file = f, .line = 1};
    *snapshot_add_symbols(snapshot, 1) = (SnapshotSymbol){.name = g};
    for (uint32_t i = 1; i <= 2; i++) {
        *snapshot_add_frames(snapshot, 1) = (SnapshotFrame){i, 1, .symbol_count = i == 1 ? 2 : 0};
        *snapshot_add_stacks(snapshot, 1) = i;
    }
    *snapshot_add_sites(snapshot, 1) =
        (SnapshotSite){.frame_count = 2, .call = CALL_REALLOC, .is_cut = true, .leaks = {{40, 2}}};
    *snapshot_add_errors(snapshot, 1) = (SnapshotError){.allocated_at = 1, .count = 3};
    snapshot->process =
        (SnapshotProcess){.scan = SCAN_COMPLETE, .leaks = {{40, 2}}, .error_total = 3};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Snapshot snapshot;
    snapshot_init(&snapshot, &arena);
    build(&snapshot);
    Suppressions set = {.arena = &arena};
    suppressions_parse(&set, "rules", (const char *)data, size, require_origin, NULL);
    suppressions_apply(&set, &snapshot);
    SnapshotProcess once = snapshot.process;
    suppressions_apply(&set, &snapshot);
    if (once.leaks[LEAK_LOST].bytes + once.hidden.bytes != 40 ||
        once.error_total + once.hidden_errors != 3 ||
        memcmp(&once, &snapshot.process, sizeof once) != 0) {
        abort();
    }
    arena_release(&arena);
    return 0;
}

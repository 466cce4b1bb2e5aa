#include "cli/records/builds.h"

#include <string.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/records/merge.h"

static const char *module_path(const Snapshot *snapshot, size_t module) {
    return snapshot_text(snapshot, snapshot->modules.rows[module].path);
}

static uint64_t hash_build(const Snapshot *snapshot, size_t module) {
    return hash_text(0, snapshot_text(snapshot, snapshot->modules.rows[module].build_id));
}

const char *builds_find_rebuilt(const Snapshot *before, const Snapshot *after) {
    // Without a build id, nothing says that a binary stayed the same from one run to the next.
    bool is_another_run = before->process.started_at != after->process.started_at;
    RowIndex known = {.arena = after->arena};
    for (size_t i = 1; i < before->modules.count; i++) {
        *row_index_at(&known, hash_build(before, i)) = true;
        *row_index_at(&known, hash_text(1, basename(module_path(before, i)))) = true;
    }
    for (size_t i = 1; i < after->modules.count; i++) {
        bool may_differ = after->modules.rows[i].build_id == 0 && is_another_run &&
                          module_path(after, i)[0] == '/';
        if ((may_differ || !*row_index_at(&known, hash_build(after, i))) &&
            *row_index_at(&known, hash_text(1, basename(module_path(after, i))))) {
            return module_path(after, i);
        }
    }
    return NULL;
}

// Inlined calls count like any other, since the next build may inline differently.
static uint64_t hash_frame(uint64_t hash, const Snapshot *snapshot, const SnapshotFrame *frame,
                           const uint64_t *name_hashes) {
    if (frame->symbol_count == 0) {
        return hash_step(hash_step(hash, hash_build(snapshot, frame->module)), frame->offset);
    }
    if (frame->kind == FRAME_PYTHON) { // its function's name says nothing of its class or module
        TextId file = snapshot->symbols.rows[frame->first_symbol].file;
        hash = hash_text(hash, basename(snapshot_text(snapshot, file)));
    }
    for (size_t i = 0; i < frame->symbol_count; i++) {
        hash = hash_step(hash, name_hashes[frame->first_symbol + i]);
    }
    return hash;
}

Snapshot *builds_identify_by_names(Snapshot *named) {
    uint64_t *name_hashes = must(arena_take(named->arena, named->symbols.count, sizeof(uint64_t)));
    for (size_t i = 0; i < named->symbols.count; i++) {
        name_hashes[i] = hash_text(0, snapshot_text(named, named->symbols.rows[i].name));
    }
    for (size_t i = 1; i < named->sites.count; i++) {
        SnapshotSite *site = &named->sites.rows[i];
        site->id = hash_text(site->call, snapshot_text(named, site->mark));
        for (size_t depth = 0; depth < site->frame_count; depth++) {
            site->id = hash_frame(site->id, named, snapshot_frame(named, site, depth), name_hashes);
        }
    }
    return merge_snapshots(named->arena, &named, 1);
}

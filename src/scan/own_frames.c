#include "scan/own_frames.h"

#include <limits.h>
#include <string.h>

#include "trace/module.h"

static uint32_t module_row(Snapshot *snapshot, const Module *module) {
    if (module_is_program(module->map) && snapshot->modules.count > PROGRAM_MODULE) {
        return PROGRAM_MODULE;
    }
    char path[PATH_MAX];
    module_path(module->map, path, sizeof path);
    BuildId id = module_build_id(module);
    for (uint32_t index = 1; index < snapshot->modules.count; index++) {
        const SnapshotModule *row = &snapshot->modules.rows[index];
        if (strcmp(snapshot_text(snapshot, row->build_id), id.text) == 0 &&
            (id.text[0] != '\0' || strcmp(snapshot_text(snapshot, row->path), path) == 0)) {
            return index;
        }
    }
    SnapshotModule fresh = {.path = snapshot_save_text(snapshot, path),
                            .build_id = snapshot_save_text(snapshot, id.text)};
    SnapshotModule *row = snapshot_add_modules(snapshot, 1);
    if (row == NULL) {
        return 0;
    }
    *row = fresh;
    return (uint32_t)(row - snapshot->modules.rows);
}

uint32_t own_frames_add(Snapshot *snapshot, uintptr_t address, bool is_data) {
    Module module;
    SnapshotFrame frame = {.offset = address, .is_data = is_data};
    if (module_containing(address, &module)) {
        if (module_is_puddle(module.map)) {
            return 0;
        }
        frame.module = module_row(snapshot, &module);
        frame.offset -= frame.module != 0 ? module.bias : 0;
    }
    SnapshotFrame *row = snapshot_add_frames(snapshot, 1);
    if (row == NULL) {
        return 0;
    }
    *row = frame;
    return (uint32_t)(row - snapshot->frames.rows);
}

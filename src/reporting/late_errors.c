#include "reporting/late_errors.h"

#include "ledger/errors.h"
#include "scan/sweep.h"

#define DAMAGE_KINDS (ERROR_WRITE_AFTER_FREE + 1)

typedef struct {
    Capture *capture;
    uint32_t (*rows)[DAMAGE_KINDS]; // by the snapshot's site: its error's row, plus one
} Collection;

static bool index_known_errors(Collection *collection) {
    const Capture *capture = collection->capture;
    const Snapshot *snapshot = capture->snapshot;
    collection->rows =
        arena_take(snapshot->arena, snapshot->sites.count + capture->counts[TABLE_SITES],
                   sizeof *collection->rows);
    for (uint32_t i = 0; collection->rows != NULL && i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (error->kind < DAMAGE_KINDS && !error->at_guard) {
            collection->rows[error->allocated_at][error->kind] = i + 1;
        }
    }
    return collection->rows != NULL;
}

static uint32_t add_error(Capture *capture, const Finding *finding) {
    Snapshot *snapshot = capture->snapshot;
    ErrorRow row = finding->row;
    row.detail = finding->detail != NULL ? snapshot_save_text(snapshot, finding->detail) : 0;
    row.data = finding->data[0] != '\0' ? snapshot_save_text(snapshot, finding->data) : 0;
    row.time = snapshot->process.duration;
    return capture_error(capture, &row) != NULL ? (uint32_t)snapshot->errors.count : 0;
}

static void collect(const Finding *finding, void *context) {
    Collection *collection = context;
    Snapshot *snapshot = collection->capture->snapshot;
    SnapshotError *error = NULL;
    if (collection->rows != NULL || index_known_errors(collection)) {
        uint32_t site = capture_site(collection->capture, finding->row.allocated_at);
        uint32_t *row = &collection->rows[site][finding->row.kind];
        if (*row == 0 && snapshot->errors.count < ERROR_ROW_LIMIT) {
            *row = add_error(collection->capture, finding);
        }
        error = *row != 0 ? &snapshot->errors.rows[*row - 1] : NULL;
    }
    if (error != NULL) {
        error->count++;
    }
    ++*(error != NULL && error->is_hidden ? &snapshot->process.hidden_errors
                                          : &snapshot->process.error_total);
}

size_t late_errors_find(Capture *capture, const AddressSpace *space) {
    Collection collection = {capture, NULL};
    return sweep_heap(space, SWEEP_OWN_DAMAGE,
                      &(Inspection){.visit = collect, .context = &collection});
}

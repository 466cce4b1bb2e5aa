#include "snapshot/wanted_frames.h"

void wanted_frames_add_stack(bool *wanted, const Snapshot *snapshot, const SnapshotSite *site) {
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        wanted[snapshot->stacks.rows[site->first_frame + depth]] = true;
    }
}

void wanted_frames_add_error(bool *wanted, const Snapshot *snapshot, const SnapshotError *error) {
    const SnapshotSite *sites = snapshot->sites.rows;
    wanted_frames_add_stack(wanted, snapshot, &sites[error->allocated_at]);
    wanted_frames_add_stack(wanted, snapshot, &sites[error->freed_at]);
    wanted_frames_add_stack(wanted, snapshot, &sites[error->found_at]);
    wanted_frames_add_stack(wanted, snapshot, &sites[error->neighbour_at]);
}

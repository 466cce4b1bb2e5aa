#include "cli/views/naming.h"

#include "cli/basics/messages.h"
#include "snapshot/wanted_frames.h"

bool *wanted_frames_new(const Snapshot *snapshot) {
    return must(arena_take(snapshot->arena, snapshot->frames.count, sizeof(bool)));
}

void wanted_frames_add_site(bool *wanted, const Snapshot *snapshot, uint32_t site) {
    wanted_frames_add_stack(wanted, snapshot, &snapshot->sites.rows[site]);
    for (uint32_t link = snapshot->sites.rows[site].holder; link != 0;) {
        const SnapshotHolder *holder = &snapshot->holders.rows[link];
        wanted_frames_add_stack(wanted, snapshot, &snapshot->sites.rows[holder->site]);
        if (holder->root == ROOT_GLOBAL) {
            wanted[holder->where] = true;
        }
        link = holder->parent;
    }
}

void name_findings(Namer *namer, Snapshot *snapshot) {
    bool *wanted = wanted_frames_new(snapshot);
    for (uint32_t i = 1; i < snapshot->sites.count; i++) {
        const Amount *leaks = snapshot->sites.rows[i].leaks;
        if (leaks[LEAK_LOST].blocks + leaks[LEAK_INDIRECT].blocks + leaks[LEAK_POSSIBLE].blocks) {
            wanted_frames_add_stack(wanted, snapshot, &snapshot->sites.rows[i]);
        }
    }
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        wanted_frames_add_error(wanted, snapshot, &snapshot->errors.rows[i]);
    }
    namer_name(namer, snapshot, wanted);
}

void append_named_section(Buffer *out, Namer *namer, Snapshot *snapshot, const TextStyle *style) {
    bool *wanted = wanted_frames_new(snapshot);
    text_want_frames(snapshot, style, wanted);
    namer_name(namer, snapshot, wanted);
    text_section(out, snapshot, style);
}

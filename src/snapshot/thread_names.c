#include "snapshot/thread_names.h"

#include "os/process.h"

void thread_names_read(Snapshot *snapshot, int pid) {
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        SnapshotThread *thread = &snapshot->threads.rows[i];
        if (!thread->counts.has_ended) {
            process_thread_name(pid, (int)thread->counts.id, thread->name, sizeof thread->name);
        }
    }
}

const char *thread_name(const Snapshot *snapshot, uint32_t thread) {
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (snapshot->threads.rows[i].counts.id == thread) {
            return snapshot->threads.rows[i].name;
        }
    }
    return "";
}

#include "text/log_entry.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "snapshot/odd_call_sentence.h"
#include "snapshot/wanted_frames.h"

bool log_entry_is_brief(const LogEntry *entry) {
    const SnapshotProcess *process = &entry->snapshot->process;
    return entry->has_section && (process->is_descendant || process->ending == ENDING_EXEC) &&
           verdict_of(entry->snapshot).outcome < OUTCOME_CRASHED &&
           odd_calls_count_failures(entry->snapshot) == 0;
}

static TextStyle style_of(const LogEntry *entry) {
    return (TextStyle){.brief = log_entry_is_brief(entry), .errors_logged = true};
}

bool *log_entry_wanted_frames(const LogEntry *entry) {
    const Snapshot *snapshot = entry->snapshot;
    bool *wanted = arena_take(snapshot->arena, snapshot->frames.count, sizeof *wanted);
    TextStyle style = style_of(entry);
    if (wanted == NULL || style.brief) {
        return wanted;
    }
    if (entry->has_section) {
        text_want_frames(snapshot, &style, wanted);
    }
    for (size_t i = entry->logged_errors; i < snapshot->errors.count; i++) {
        wanted_frames_add_error(wanted, snapshot, &snapshot->errors.rows[i]);
    }
    return wanted;
}

void log_entry_append(Buffer *out, const LogEntry *entry) {
    const Snapshot *snapshot = entry->snapshot;
    TextStyle style = style_of(entry);
    for (size_t i = entry->logged_errors; i < snapshot->errors.count; i++) {
        if (!snapshot->errors.rows[i].is_hidden) {
            text_error(out, snapshot, &snapshot->errors.rows[i], &style);
        }
    }
    // A service that is watched for months may start millions of short, clean processes.
    const SnapshotProcess *process = &snapshot->process;
    bool is_routine = style.brief && process->mode == MODE_WATCH && process->duration < 60 * SECOND;
    if (entry->has_section && !is_routine) {
        text_section(out, snapshot, &style);
    }
}

bool log_name_expand(char *path, size_t capacity, const char *pattern, uint32_t pid) {
    const size_t pid_room = 16;
    size_t length = 0;
    for (; *pattern != '\0' && length + pid_room < capacity; pattern++) {
        if (pattern[0] == '%' && pattern[1] == 'p') {
            length += (size_t)snprintf(path + length, pid_room, "%" PRIu32, pid);
            pattern++;
        } else {
            path[length++] = *pattern;
        }
    }
    path[length] = '\0';
    return *pattern == '\0';
}

bool log_name_is_stderr(const char *pattern) {
    return strcmp(pattern, "stderr") == 0 || strcmp(pattern, "/dev/stderr") == 0;
}

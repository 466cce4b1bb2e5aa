#include "snapshot/snapshot.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NOTE_LIMIT 1024

// Rows are indexed by 32 bits.
// NOLINTBEGIN(bugprone-macro-parentheses): a type and a member
#define DEFINE_ADD(Row, name)                                                                      \
    Row *snapshot_add_##name(Snapshot *snapshot, size_t count) {                                   \
        size_t first = snapshot->name.count;                                                       \
        if (count > UINT32_MAX - first) {                                                          \
            snapshot->arena->exhausted = true;                                                     \
            return NULL;                                                                           \
        }                                                                                          \
        Row *rows = arena_grow(snapshot->arena, snapshot->name.rows, &snapshot->name.capacity,     \
                               first + count, sizeof(Row));                                        \
        if (rows == NULL) {                                                                        \
            return NULL;                                                                           \
        }                                                                                          \
        snapshot->name.rows = rows;                                                                \
        snapshot->name.count += count;                                                             \
        return rows + first;                                                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)
SNAPSHOT_TABLES(DEFINE_ADD)

bool snapshot_init(Snapshot *snapshot, Arena *arena) {
    *snapshot = (Snapshot){.arena = arena};
    return snapshot_add_text(snapshot, 1) != NULL && snapshot_add_modules(snapshot, 1) != NULL &&
           snapshot_add_frames(snapshot, 1) != NULL && snapshot_add_sites(snapshot, 1) != NULL &&
           snapshot_add_holders(snapshot, 1) != NULL;
}

TextId snapshot_save_text(Snapshot *snapshot, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = size > 1 ? snapshot_add_text(snapshot, size) : NULL;
    if (copy == NULL) {
        return 0;
    }
    memcpy(copy, text, size);
    return (TextId)(copy - snapshot->text.rows);
}

void snapshot_note(Snapshot *snapshot, const char *format, ...) {
    char sentence[NOTE_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < snapshot->notes.count; i++) {
        if (strcmp(snapshot_text(snapshot, snapshot->notes.rows[i]), sentence) == 0) {
            return;
        }
    }
    TextId text = snapshot_save_text(snapshot, sentence);
    TextId *note = snapshot_add_notes(snapshot, 1);
    if (note != NULL) {
        *note = text;
    }
}

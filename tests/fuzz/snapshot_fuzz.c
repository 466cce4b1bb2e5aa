// Whatever a snapshot file holds, it can be read and shown, and rules can be made from it.
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "snapshot/saved_form.h"
#include "suppress/suppressions.h"
#include "text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void never(const char *message, void *context) {
    (void)message;
    (void)context;
    abort();
}

static void show(Arena *arena, const void *file, size_t size) {
    Snapshot snapshot;
    const char *problem;
    if (!snapshot_init(&snapshot, arena) ||
        snapshot_decode(&snapshot, file, size, &problem) == DECODED_NOTHING) {
        return;
    }
    Buffer text = {.arena = arena};
    TextStyle style = {.errors_logged = size & 8, .group_by_mark = true, .site_limit = size & 16};
    text_want_frames(&snapshot, &style, arena_take(arena, snapshot.frames.count, sizeof(bool)));
    text_section(&text, &snapshot, &style);
    if (strlen(text.bytes) != text.size || strpbrk(text.bytes, "\033\r\b") != NULL) {
        abort();
    }

    Buffer rules = {.arena = arena};
    Suppressions set = {.arena = arena, .only = "a*"};
    suppressions_generate(&rules, &snapshot);
    suppressions_parse(&set, "generated", rules.bytes, rules.size, never, NULL);
    suppressions_apply(&set, &snapshot);
}

// Checksums turn away nearly every mutated file, so the input is also made into a sound one.
static void encode_as_rows(Input input, Buffer *file) {
    Snapshot snapshot;
    snapshot_init(&snapshot, file->arena);
#define FILL_TABLE(Row, name)                                                                      \
    {                                                                                              \
        size_t count = take(&input) % (sizeof(Row) == 1 ? 128 : 12);                               \
        fill(&input, snapshot_add_##name(&snapshot, count), count, sizeof(Row));                   \
    }
    SNAPSHOT_TABLES(FILL_TABLE)
    fill(&input, &snapshot.process, 1, sizeof snapshot.process);
    snapshot_encode(&snapshot, file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Buffer file = {.arena = &arena};
    show(&arena, data, size);
    encode_as_rows((Input){data, data + size}, &file);
    show(&arena, file.bytes, file.size);
    arena_release(&arena);
    return 0;
}

// The host's text and the model's frames, spelled for a format that gives some characters a
// meaning.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

// Stand in a stack where frames are missing, and for the mark of a site that has none.
#define LABEL_CUT "[deeper frames]"
#define LABEL_UNMARKED "[no mark]"

// Stands above the stacks whose figures are estimates.
#define LABEL_ESTIMATE "[estimate]"

// Appends the text with \xNN for the characters in `reserved`, for what buffer_append_escaped
// escapes, and for a backslash before an x. Replacing each \xNN by its byte restores the text.
void label_text(Buffer *out, const char *text, const char *reserved);

// A frame stands for one function, and more if calls were inlined. Number 0 is the innermost.
static inline size_t frame_function_count(const SnapshotFrame *frame) {
    return frame->symbol_count != 0 ? frame->symbol_count : 1;
}

// That function's symbol; a blank one if the frame has no name.
const SnapshotSymbol *frame_function(const Snapshot *snapshot, const SnapshotFrame *frame,
                                     size_t number);

// Appends that function's name, or MODULE+0xOFFSET.
void label_function(Buffer *out, const Snapshot *snapshot, const SnapshotFrame *frame,
                    size_t number, const char *reserved);

// Appends a site's mark, or LABEL_UNMARKED.
void label_mark(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                const char *reserved);

// The frames that the formats show: a site's stack without libc's start-up code.
typedef struct {
    const uint32_t *frames; // innermost first
    size_t count;
    bool is_cut;
} ShownStack;

ShownStack shown_stack(const Snapshot *snapshot, const SnapshotSite *site);

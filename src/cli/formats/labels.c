#include "cli/formats/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/headline.h"
#include "snapshot/vocabulary_names.h"

static const char *find_special(const char *text, const char *reserved) {
    for (; *text != '\0'; text++) {
        if ((text[0] == '\\' && text[1] == 'x') || strchr(reserved, *text) != NULL) {
            return text;
        }
    }
    return NULL;
}

void label_text(Buffer *out, const char *text, const char *reserved) {
    if (strchr(text, '\\') == NULL && strpbrk(text, reserved) == NULL) {
        buffer_append_escaped(out, text);
        return;
    }
    for (const char *special; (special = find_special(text, reserved)) != NULL;) {
        char *piece = strndup(text, (size_t)(special - text));
        out->arena->exhausted |= piece == NULL;
        buffer_append_escaped(out, piece != NULL ? piece : "");
        free(piece);
        buffer_format(out, "\\x%02x", (unsigned char)*special);
        text = special + 1;
    }
    buffer_append_escaped(out, text);
}

const SnapshotSymbol *frame_function(const Snapshot *snapshot, const SnapshotFrame *frame,
                                     size_t number) {
    static const SnapshotSymbol blank;
    return frame->symbol_count != 0 ? &snapshot->symbols.rows[frame->first_symbol + number]
                                    : &blank;
}

void label_function(Buffer *out, const Snapshot *snapshot, const SnapshotFrame *frame,
                    size_t number, const char *reserved) {
    const char *name = snapshot_text(snapshot, frame_function(snapshot, frame, number)->name);
    if (name[0] != '\0') {
        label_text(out, name, reserved);
        return;
    }
    if (frame->module != 0) {
        const char *path = snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
        label_text(out, path_base_name(path), reserved);
        buffer_append_text(out, "+");
    }
    buffer_format(out, "0x%" PRIx64, frame->offset);
}

void label_mark(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                const char *reserved) {
    label_text(out, site->mark != 0 ? snapshot_text(snapshot, site->mark) : LABEL_UNMARKED,
               reserved);
}

ShownStack shown_stack(const Snapshot *snapshot, const SnapshotSite *site) {
    size_t count = headline_stack_depth(snapshot, site);
    return (ShownStack){.frames = count != 0 ? snapshot->stacks.rows + site->first_frame : NULL,
                        .count = count,
                        .is_cut = site->is_cut && count == site->frame_count};
}

#include "suppress/suppressions.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "snapshot/error_sentence.h"
#include "snapshot/headline.h"
#include "snapshot/measure.h"
#include "snapshot/vocabulary_names.h"
#include "suppress/rule.h"

// Enough to tell callers apart, and few enough to survive changes far up the stack.
#define FRAMES_PAST_HEADLINE 8

typedef struct {
    Buffer *out;
    const Snapshot *snapshot;
    Buffer frames;     // of the rule in hand
    bool is_specific;  // one of them says more than "any frame"
    bool needs_puddle; // one of them is not in Valgrind's syntax
    uint64_t *written; // an open-addressed set of the hashes of rules
    size_t written_size;
} Writer;

// Whatever would not survive a line of the file becomes a wildcard.
static void append_pattern(Buffer *out, const char *text) {
    size_t size = 0;
    for (; text[size] != '\0' && text[size] != '@' && size < RULE_LINE_LIMIT / 2; size++) {
        buffer_append(out, text[size] > ' ' && text[size] <= '~' ? &text[size] : "?", 1);
    }
    buffer_append_text(out, text[size] != '\0' ? "*" : "");
}

static void add_frame(Writer *writer, const SnapshotFrame *frame, size_t inlined) {
    const Snapshot *snapshot = writer->snapshot;
    const SnapshotSymbol *symbol = headline_symbol(snapshot, frame, inlined);
    const char *path = snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
    const char *name = "";
    if (symbol != NULL) {
        name = snapshot_text(snapshot, symbol->linkage_name ? symbol->linkage_name : symbol->name);
    }
    if (name[0] != '\0' && name[0] != '@') {
        buffer_append_text(&writer->frames, "   fun:");
        append_pattern(&writer->frames, name);
    } else if (path_base_name(path)[0] != '\0') {
        buffer_append_text(&writer->frames, "   at:");
        append_pattern(&writer->frames, path_base_name(path));
        buffer_format(&writer->frames, "+0x%" PRIx64, frame->offset);
        writer->needs_puddle = true;
    } else {
        buffer_append_text(&writer->frames, "   obj:*\n");
        return;
    }
    buffer_append_text(&writer->frames, "\n");
    writer->is_specific = true;
}

static void gather_frames(Writer *writer, const SnapshotSite *site) {
    const Snapshot *snapshot = writer->snapshot;
    writer->frames.size = 0;
    writer->is_specific = writer->needs_puddle = false;
    Span names = span_of(rule_allocator_names(site->call));
    Span allocator = span_take_until(&names, ' ');
    if (allocator.size != 0) {
        bool has_variants = allocator.start[0] == '_'; // nothrow, sized, aligned
        buffer_format(&writer->frames, "   fun:%.*s%s\n", SPAN_ARGUMENTS(allocator),
                      has_variants ? "*" : "");
    }
    size_t depth_limit = MIN(headline_stack_depth(snapshot, site),
                             headline_find(snapshot, site).depth + FRAMES_PAST_HEADLINE);
    size_t steps = 1;
    for (size_t depth = 0; depth < depth_limit; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        for (size_t i = 0; i < MAX(frame->symbol_count, 1) && steps++ < RULE_STEP_LIMIT; i++) {
            add_frame(writer, frame, i);
        }
    }
}

// Two calls in one function are two sites but one rule.
static bool is_first_of_its_kind(Writer *writer, const char *kind) {
    uint64_t hash = hash_text(hash_text(0, kind), writer->frames.bytes) | 1;
    size_t slot = (hash >> 32) % writer->written_size;
    while (writer->written[slot] != 0 && writer->written[slot] != hash) {
        slot = (slot + 1) % writer->written_size;
    }
    bool is_first = writer->written[slot] == 0;
    writer->written[slot] = hash;
    return is_first;
}

// `error` is NULL for a leak. Valgrind skips rules that name only another tool, so a file that has
// Puddle's own kinds and frames still loads there.
static void write_rule(Writer *writer, const SnapshotSite *site, const SnapshotError *error) {
    const char *kind = error != NULL ? error_kind_name(error->kind) : "leak";
    gather_frames(writer, site);
    if (!writer->is_specific || writer->frames.is_cut) {
        buffer_format(writer->out,
                      "# One %s has no rule: without a stack, it would hide them all.\n", kind);
    } else if (is_first_of_its_kind(writer, kind)) {
        buffer_format(writer->out, "{\n   %s at ", kind);
        headline_append(writer->out, writer->snapshot, site);
        buffer_format(writer->out, "\n   %s:%s\n%s}\n",
                      error != NULL || writer->needs_puddle ? "Puddle" : "Memcheck",
                      error != NULL ? kind : "Leak", writer->frames.bytes);
    }
}

void suppressions_generate(Buffer *out, const Snapshot *snapshot) {
    Writer writer = {out, snapshot, .frames = {.arena = out->arena}};
    writer.written_size = 2 * (snapshot->sites.count + snapshot->errors.count);
    writer.written = arena_take(out->arena, writer.written_size, sizeof *writer.written);
    if (writer.written == NULL) {
        return;
    }
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (!error->is_hidden) {
            write_rule(&writer, error_main_site(snapshot, error), error);
        }
    }
    for (size_t i = 0; snapshot->process.scan != SCAN_NONE && i < snapshot->sites.count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[i];
        if (site_leaks(site, LEAK_LOST).blocks + site_leaks(site, LEAK_INDIRECT).blocks != 0) {
            write_rule(&writer, site, NULL);
        }
    }
}

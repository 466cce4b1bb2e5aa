#include "snapshot/headline.h"

#include <inttypes.h>
#include <string.h>

#include "snapshot/vocabulary_names.h"
#include "snapshot/wrappers.h"

#define NAME_LIMIT 80

// A frame's symbols are its inlined calls and then its function; one without any counts as one.
typedef struct {
    const Snapshot *snapshot;
    const SnapshotSite *site;
    size_t depth_limit;
    size_t inlined;
    Headline at;
} Walk;

const SnapshotSymbol *headline_symbol(const Snapshot *snapshot, const SnapshotFrame *frame,
                                      size_t inlined) {
    if (inlined >= frame->symbol_count) {
        return NULL;
    }
    const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol + inlined];
    return symbol->name != 0 ? symbol : NULL;
}

static bool walk_look(Walk *walk) {
    if (walk->at.depth >= walk->depth_limit) {
        return false;
    }
    walk->at.frame = snapshot_frame(walk->snapshot, walk->site, walk->at.depth);
    walk->at.symbol = headline_symbol(walk->snapshot, walk->at.frame, walk->inlined);
    return true;
}

static bool walk_outwards(Walk *walk) {
    if (++walk->inlined >= walk->at.frame->symbol_count) {
        walk->inlined = 0;
        walk->at.depth++;
    }
    return walk_look(walk);
}

static bool is_wrapper(const Snapshot *snapshot, const Headline *at) {
    const SnapshotSymbol *symbol = at->symbol;
    return wrapper_is_module(
               snapshot_text(snapshot, snapshot->modules.rows[at->frame->module].path)) ||
           (symbol != NULL && (wrapper_is_source(snapshot_text(snapshot, symbol->file)) ||
                               wrapper_is_function(snapshot_text(snapshot, symbol->name))));
}

// Where the stack has nothing but wrappers, the outermost one with a name says most.
static Walk walk_to_headline(const Snapshot *snapshot, const SnapshotSite *site) {
    Walk walk = {snapshot, site, .depth_limit = headline_stack_depth(snapshot, site)};
    bool has_frame = walk_look(&walk);
    Walk fallback = walk;
    for (; has_frame; has_frame = walk_outwards(&walk)) {
        if (!is_wrapper(snapshot, &walk.at)) {
            return walk;
        }
        if (walk.at.symbol != NULL) {
            fallback = walk;
            walk.at.via = walk.at.symbol;
        }
    }
    return fallback;
}

Headline headline_find(const Snapshot *snapshot, const SnapshotSite *site) {
    return walk_to_headline(snapshot, site).at;
}

static void append_name(Buffer *out, const Snapshot *snapshot, const SnapshotSymbol *symbol) {
    buffer_append_shortened(out, snapshot_text(snapshot, symbol->name), NAME_LIMIT);
}

static void append_address(Buffer *out, const Snapshot *snapshot, const SnapshotFrame *frame) {
    headline_append_module(out, snapshot, frame->module);
    buffer_format(out, "+0x%" PRIx64, frame->offset);
}

static void append_headline(Buffer *out, const Snapshot *snapshot, const Headline *headline) {
    const SnapshotSymbol *symbol = headline->symbol;
    if (headline->frame == NULL) {
        buffer_append_text(out, "(no stack)");
    } else if (symbol == NULL) {
        append_address(out, snapshot, headline->frame);
        if (headline->via != NULL) {
            buffer_append_text(out, " via ");
            append_name(out, snapshot, headline->via);
        }
    } else if (symbol->file != 0) {
        append_name(out, snapshot, symbol);
        buffer_append_text(out, " ");
        buffer_append_shortened(out, path_base_name(snapshot_text(snapshot, symbol->file)),
                                NAME_LIMIT);
        if (symbol->line != 0) {
            buffer_format(out, ":%" PRIu32, symbol->line);
        }
    } else {
        append_name(out, snapshot, symbol);
        buffer_append_text(out, " (");
        headline_append_module(out, snapshot, headline->frame->module);
        buffer_append_text(out, ")");
    }
}

void headline_append(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site) {
    Headline headline = headline_find(snapshot, site);
    append_headline(out, snapshot, &headline);
}

// Frames without a name are told apart by their addresses.
static bool is_same_function(const Snapshot *snapshot, const Headline *one, const Headline *other) {
    if (one->symbol == NULL || other->symbol == NULL) {
        return one->frame == other->frame;
    }
    return strcmp(snapshot_text(snapshot, one->symbol->name),
                  snapshot_text(snapshot, other->symbol->name)) == 0;
}

// Recursion is passed over. Without a caller, the walk is left with no frame.
static bool walk_to_caller(Walk *walk) {
    Headline callee = walk->at;
    while (callee.frame != NULL && walk_outwards(walk)) {
        if (!is_same_function(walk->snapshot, &walk->at, &callee)) {
            return true;
        }
    }
    walk->at = (Headline){0};
    return false;
}

bool headline_reads_alike(const Snapshot *snapshot, const SnapshotSite *one,
                          const SnapshotSite *other) {
    Walk first = walk_to_headline(snapshot, one);
    Walk second = walk_to_headline(snapshot, other);
    if (one->mark != other->mark || !is_same_function(snapshot, &first.at, &second.at) ||
        (first.at.symbol != NULL && second.at.symbol != NULL &&
         first.at.symbol->line != second.at.symbol->line)) {
        return false;
    }
    walk_to_caller(&first);
    walk_to_caller(&second);
    return is_same_function(snapshot, &first.at, &second.at);
}

void headline_append_with_caller(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site) {
    Walk walk = walk_to_headline(snapshot, site);
    append_headline(out, snapshot, &walk.at);
    if (!walk_to_caller(&walk)) {
        return;
    }
    buffer_append_text(out, ", from ");
    if (walk.at.symbol != NULL) {
        append_name(out, snapshot, walk.at.symbol);
    } else {
        append_address(out, snapshot, walk.at.frame);
    }
}

static const char *function_name(const Snapshot *snapshot, const SnapshotFrame *frame) {
    const SnapshotSymbol *outermost = headline_symbol(snapshot, frame, frame->symbol_count - 1U);
    return outermost != NULL ? snapshot_text(snapshot, outermost->name) : "";
}

size_t headline_stack_depth(const Snapshot *snapshot, const SnapshotSite *site) {
    for (size_t depth = 1; depth < site->frame_count; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        const char *name = function_name(snapshot, frame);
        if (strncmp(name, "__libc_start_", strlen("__libc_start_")) == 0) {
            // Without libc's debug file, __libc_start_call_main has no name.
            const SnapshotFrame *callee = snapshot_frame(snapshot, site, depth - 1);
            return depth -
                   (depth > 1 && callee->module == frame->module && callee->symbol_count == 0);
        }
        if (strcmp(name, "_start") == 0) {
            return depth;
        }
    }
    return site->frame_count;
}

static const char *module_base_name(const Snapshot *snapshot, uint32_t module) {
    return path_base_name(snapshot_text(snapshot, snapshot->modules.rows[module].path));
}

void headline_append_module(Buffer *out, const Snapshot *snapshot, uint32_t module) {
    const char *name = module_base_name(snapshot, module);
    buffer_append_word(out, name, NAME_LIMIT);
    uint32_t ordinal = 1;
    for (uint32_t earlier = 1; earlier < module; earlier++) {
        ordinal += strcmp(module_base_name(snapshot, earlier), name) == 0;
    }
    if (ordinal > 1) {
        buffer_format(out, "~%" PRIu32, ordinal);
    }
}

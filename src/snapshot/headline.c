#include "snapshot/headline.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "snapshot/headline_rule.h"
#include "snapshot/short_name.h"
#include "snapshot/vocabulary_names.h"
#include "snapshot/wrappers.h"

const SnapshotSymbol *headline_symbol(const Snapshot *snapshot, const SnapshotFrame *frame,
                                      size_t inlined) {
    if (inlined >= frame->symbol_count) {
        return NULL;
    }
    const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol + inlined];
    return symbol->name != 0 ? symbol : NULL;
}

bool headline_skip_wrappers(const Snapshot *snapshot, const SnapshotFrame *frame, size_t *inlined) {
    if (frame->kind != FRAME_NATIVE) {
        TextId file = snapshot->symbols.rows[frame->first_symbol].file;
        return *inlined == 0 && !wrapper_is_importer(snapshot_text(snapshot, file));
    }
    if (wrapper_is_module(snapshot_text(snapshot, snapshot->modules.rows[frame->module].path))) {
        return false;
    }
    for (; *inlined < MAX(frame->symbol_count, 1); ++*inlined) {
        const SnapshotSymbol *symbol = headline_symbol(snapshot, frame, *inlined);
        if (symbol == NULL || !(wrapper_is_source(snapshot_text(snapshot, symbol->file)) ||
                                wrapper_is_function(snapshot_text(snapshot, symbol->name)))) {
            return true;
        }
    }
    return false;
}

bool headline_is_interpreters(const Snapshot *snapshot, const SnapshotFrame *frame) {
    return wrapper_is_interpreter(
        snapshot_text(snapshot, snapshot->modules.rows[frame->module].path));
}

bool headline_has_python(const Snapshot *snapshot, const SnapshotSite *site) {
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        if (frame->kind == FRAME_PYTHON && headline_skip_wrappers(snapshot, frame, &(size_t){0})) {
            return true;
        }
    }
    return false;
}

FrameRole headline_frame_role(const Snapshot *snapshot, const SnapshotFrame *frame,
                              size_t *inlined) {
    if (headline_is_start_up(snapshot, frame)) {
        return ROLE_START_UP;
    }
    if (!headline_skip_wrappers(snapshot, frame, inlined)) {
        return ROLE_WRAPPER;
    }
    return headline_is_interpreters(snapshot, frame) ? ROLE_INTERPRETER : ROLE_CALLER;
}

typedef struct {
    const Snapshot *snapshot;
    size_t inlined; // in the frame that was judged last
} Judge;

static FrameRole judge_frame(uint32_t frame, void *context) {
    Judge *judge = context;
    judge->inlined = 0;
    return headline_frame_role(judge->snapshot, &judge->snapshot->frames.rows[frame],
                               &judge->inlined);
}

Headline headline_find(const Snapshot *snapshot, const SnapshotSite *site) {
    if (site->frame_count == 0) {
        return (Headline){};
    }
    Judge judge = {.snapshot = snapshot};
    HeadlineChoice choice = headline_choose(snapshot, site, judge_frame, &judge);
    const SnapshotFrame *wrapper = snapshot_frame(snapshot, site, choice.wrapper);
    const SnapshotSymbol *function = headline_symbol(snapshot, wrapper, wrapper->symbol_count - 1U);
    if (!choice.has_caller) {
        return (Headline){wrapper, function, choice.wrapper, NULL};
    }
    const SnapshotFrame *caller = snapshot_frame(snapshot, site, choice.caller);
    return (Headline){caller, headline_symbol(snapshot, caller, judge.inlined), choice.caller,
                      choice.has_named_wrapper ? function : NULL};
}

static void append_name(Buffer *out, const Snapshot *snapshot, const SnapshotSymbol *symbol) {
    short_name_append(out, snapshot_text(snapshot, symbol->name));
}

// Every Python package has an __init__.py, so that is shown with its folder.
static const char *short_path(const char *path) {
    const char *name = path_base_name(path);
    if (name == path || strcmp(name, "__init__.py") != 0) {
        return name;
    }
    const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));
    return slash != NULL ? slash + 1 : path;
}

void headline_append_found(Buffer *out, const Snapshot *snapshot, const Headline *headline) {
    const SnapshotSymbol *symbol = headline->symbol;
    if (headline->frame == NULL) {
        buffer_append_text(out, "(no stack)");
    } else if (symbol == NULL) {
        headline_append_module(out, snapshot, headline->frame->module);
        buffer_format(out, "+0x%" PRIx64, headline->frame->offset);
        if (headline->via != NULL) {
            buffer_append_text(out, " via ");
            append_name(out, snapshot, headline->via);
        }
    } else if (symbol->file != 0) {
        append_name(out, snapshot, symbol);
        buffer_append_text(out, " ");
        short_name_append_end(out, short_path(snapshot_text(snapshot, symbol->file)), NAME_MAX);
        if (symbol->line != 0) {
            buffer_format(out, ":%" PRIu32, symbol->line);
        }
    } else {
        append_name(out, snapshot, symbol);
        buffer_append_text(out, " (");
        if (headline->frame->kind != FRAME_NATIVE) {
            buffer_append_text(out, frame_kind_name(headline->frame->kind));
        } else {
            headline_append_module(out, snapshot, headline->frame->module);
        }
        buffer_append_text(out, ")");
    }
}

void headline_append(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site) {
    Headline headline = headline_find(snapshot, site);
    headline_append_found(out, snapshot, &headline);
}

static const char *function_name(const Snapshot *snapshot, const SnapshotFrame *frame) {
    const SnapshotSymbol *outermost = headline_symbol(snapshot, frame, frame->symbol_count - 1U);
    return outermost != NULL ? snapshot_text(snapshot, outermost->name) : "";
}

bool headline_is_start_up(const Snapshot *snapshot, const SnapshotFrame *frame) {
    const char *name = function_name(snapshot, frame);
    return frame->kind == FRAME_NATIVE && name[0] == '_' &&
           (strncmp(name, "__libc_start_", strlen("__libc_start_")) == 0 ||
            strcmp(name, "_start") == 0);
}

size_t headline_stack_depth(const Snapshot *snapshot, const SnapshotSite *site) {
    for (size_t depth = 1; depth < site->frame_count; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        if (headline_is_start_up(snapshot, frame)) {
            // Without libc's debug file, __libc_start_call_main has no name.
            const SnapshotFrame *callee = snapshot_frame(snapshot, site, depth - 1);
            return depth - (depth > 1 && callee->module == frame->module &&
                            callee->symbol_count == 0 &&
                            strcmp(function_name(snapshot, frame), "_start") != 0);
        }
    }
    return site->frame_count;
}

static const char *module_base_name(const Snapshot *snapshot, uint32_t module) {
    return path_base_name(snapshot_text(snapshot, snapshot->modules.rows[module].path));
}

void headline_append_module(Buffer *out, const Snapshot *snapshot, uint32_t module) {
    const char *name = module_base_name(snapshot, module);
    buffer_append_word(out, name, NAME_MAX);
    uint32_t ordinal = 1;
    for (uint32_t earlier = 1; earlier < module; earlier++) {
        ordinal += strcmp(module_base_name(snapshot, earlier), name) == 0;
    }
    if (ordinal > 1) {
        buffer_format(out, "~%" PRIu32, ordinal);
    }
}

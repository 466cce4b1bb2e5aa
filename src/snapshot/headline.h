// Which frames of a stack tell people something. The headline is the first call that is not in an
// allocation wrapper such as xmalloc, a language's own library, or a container: the real caller.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

typedef struct {
    const SnapshotFrame *frame;   // NULL if the site has no stack
    const SnapshotSymbol *symbol; // one of that frame's, perhaps inlined; NULL if it has no name
    size_t depth;                 // the frame's place in the stack
    const SnapshotSymbol *via;    // the outermost wrapper with a name that was passed, or NULL
} Headline;

// Where the stack has nothing but wrappers, it is the outermost one with a name.
Headline headline_find(const Snapshot *snapshot, const SnapshotSite *site);

// The innermost of a frame's symbols is at `inlined` 0. NULL if the frame has no name.
const SnapshotSymbol *headline_symbol(const Snapshot *snapshot, const SnapshotFrame *frame,
                                      size_t inlined);

// Moves `*inlined` outwards to the first of the frame's symbols that is no wrapper. False if there
// is none. A frame without a name counts as having one symbol.
bool headline_skip_wrappers(const Snapshot *snapshot, const SnapshotFrame *frame, size_t *inlined);

// In a stack that has Python frames besides the import system's, the interpreter's native ones only
// work on their behalf.
bool headline_is_interpreters(const Snapshot *snapshot, const SnapshotFrame *frame);
bool headline_has_python(const Snapshot *snapshot, const SnapshotSite *site);

// True of the frames of libc's start-up code, below main.
bool headline_is_start_up(const Snapshot *snapshot, const SnapshotFrame *frame);

// Appends "function file:line", "function (MODULE)" or "MODULE+0xOFFSET via strdup": short, and
// escaped.
void headline_append(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site);
void headline_append_found(Buffer *out, const Snapshot *snapshot, const Headline *headline);

// How many of a site's frames to show: all but libc's start-up code below main. Fewer than
// `frame_count` means that the stack is whole, even if it `is_cut`.
size_t headline_stack_depth(const Snapshot *snapshot, const SnapshotSite *site);

// Appends the module's base name as one escaped word. The second and later of several modules that
// share a base name get "~2" and so on.
void headline_append_module(Buffer *out, const Snapshot *snapshot, uint32_t module);

// Rules that hide known findings: suppression files in LeakSanitizer's or Valgrind's syntax, and
// the `only` filter. They match names, so a snapshot's frames are named first.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

typedef struct Suppression Suppression;

// Ready for use once `arena` is set.
typedef struct {
    Arena *arena;
    Suppression *rules;
    size_t count;
    size_t capacity;
    const char *only; // the option's list of patterns, or NULL
} Suppressions;

// Adds the rules in `text`. Each bad line is passed to `complain` as "ORIGIN:LINE: cause" and its
// rule is skipped. Returns false if there was one.
bool suppressions_parse(Suppressions *set, const char *origin, const char *text, size_t size,
                        void (*complain)(const char *message, void *context), void *context);

// Hides the errors and the sites' leaks that the rules match, and the blocks that those own: sets
// `is_hidden`, moves the amounts to the process's hidden totals, and tallies each rule in `rules`.
// The result depends on the snapshot alone, so the library and the command agree. Applying it again
// changes nothing.
void suppressions_apply(const Suppressions *set, Snapshot *snapshot);

// The same, for a snapshot that may yet get better names: it leaves out the filter, which hides
// more the fewer names there are, and the notes on what the rules missed.
void suppressions_try(const Suppressions *set, Snapshot *snapshot);

// True if one of the patterns matches the frame's module, or a function or source file of it.
bool filter_matches_frame(const char *only, const Snapshot *snapshot, const SnapshotFrame *frame);

// Writes a rule for each error and each site with lost blocks that is not hidden, in Valgrind's
// syntax. The rules match the same findings after a rebuild too, unless they need the offsets of a
// stripped program.
void suppressions_generate(Buffer *out, const Snapshot *snapshot);

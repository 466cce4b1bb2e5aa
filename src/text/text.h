// A snapshot as text for people: a section of the log, or the output of `puddle report`.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/verdict.h"

typedef struct {
    bool colour;
    bool brief;         // a clean descendant: its heading, notes and summary line only
    bool errors_logged; // errors already stand in full in the log: recap them, with their counts,
                        // on lines that do not start with "error:"
    bool findings_only; // one screen: notes, errors, lost (or else live) sites and the summary line
    bool group_by_mark; // add a table of the sites summed by mark
    bool full_names;    // in stacks, leave names as they are: snapshot/short_name.h
    size_t site_limit;  // entries in each list of findings; 0: the default
} TextStyle;

// Sets `wanted[frame]` for each frame whose name text_section needs, so that only those are named.
void text_want_frames(const Snapshot *snapshot, const TextStyle *style, bool *wanted);

void text_section(Buffer *out, const Snapshot *snapshot, const TextStyle *style);

// One error in full, from its "error:" line on, with the modules that its frames lie in.
void text_error(Buffer *out, const Snapshot *snapshot, const SnapshotError *error,
                const TextStyle *style);

// The verdict as a phrase, without a newline: "40 bytes lost in 1 block, no errors".
void text_verdict(Buffer *out, const Snapshot *snapshot);

// Whole lines that name the processes which gave no verdict. Returns how many there are.
size_t text_list_missing_verdicts(Buffer *out, const Snapshot *snapshot);

// The same lines and how to accept those processes, if they fail the run; otherwise nothing.
void text_missing_verdicts(Buffer *out, const Snapshot *snapshot, const Options *options);

// How the process ended, as a phrase: "exited with 0", "killed by SIGTERM".
void text_ending(Buffer *out, const Snapshot *snapshot);

// Pieces of a section, as whole lines: one frame with the calls inlined in it, a site's stack, and
// the chain of blocks that holds a site's (nothing if none is known).
void text_frame(Buffer *out, const Snapshot *snapshot, uint32_t frame, size_t number,
                const TextStyle *style);
void text_stack(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                const TextStyle *style);
void text_holders(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                  const TextStyle *style);

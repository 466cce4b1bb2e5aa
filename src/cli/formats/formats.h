// The formats of `puddle report` other than text. Each is a view of the snapshot model and takes
// time and memory in proportion to it. docs/formats.md describes what they write.
#pragma once

#include <stdio.h>

#include "snapshot/measure.h"
#include "snapshot/snapshot.h"

typedef struct {
    const Snapshot *snapshot;         // named, and merged if the run had several processes
    const Snapshot *const *processes; // each process of the run; their frames need no names
    size_t process_count;             // may be 0 if `snapshot` is the only one
    const Snapshot *before;           // named; if set, show what changed from it to `snapshot`
    Measure measure;                  // what folded counts and pprof shows first
    bool has_chosen_measure;          // by the user, so the page opens on it
    bool group_by_mark;
} FormatInput;

// These return false, with errno set, if memory ran out or `out` failed. They neither flush nor
// close it. Ask format_refusal first.
typedef bool Format(FILE *out, const FormatInput *input);

bool format_json(FILE *out, const FormatInput *input);
bool format_html(FILE *out, const FormatInput *input);
bool format_pprof(FILE *out, const FormatInput *input);
bool format_massif(FILE *out, const FormatInput *input);
bool format_folded(FILE *out, const FormatInput *input);
bool format_sarif(FILE *out, const FormatInput *input);
bool format_valgrind_xml(FILE *out, const FormatInput *input);

// Some formats have no way to say "not measured", and an empty profile would read as a clean one.
// Returns why `format` cannot show `input`, as a phrase for an error message, or NULL if it can.
const char *format_refusal(Format *format, const FormatInput *input);

// The user's options. One table yields the struct's parser, the command's flags and the help.
// Nothing here allocates or makes a system call: it runs inside the first malloc.
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vocabulary.h"

typedef enum { ON_ERROR_CONTINUE, ON_ERROR_ABORT } OnError;

typedef enum { UNMEASURED_FAIL, UNMEASURED_ALLOW } Unmeasured;

// When the library starts the puddle command to name frames.
typedef enum { NAMES_AUTO, NAMES_ALWAYS, NAMES_NEVER } Names;

typedef enum { GUARD_AT_END, GUARD_AT_START } GuardSide;

#define CHOICE_SITE_LIMIT 16

// A block is chosen when it meets every condition that was given.
typedef struct {
    bool enabled;
    uint32_t site_count; // 0: any site
    uint64_t sites[CHOICE_SITE_LIMIT];
    uint64_t smallest; // inclusive bounds on the requested size
    uint64_t largest;
    uint64_t one_in; // 1: every block that meets the conditions above
    uint64_t first;  // inclusive bounds on its number among those that meet all the above, from 1
    uint64_t last;
} BlockChoice;

typedef struct {
    uint64_t measures; // a bit for each Measure that has a limit
    uint64_t limits[MEASURE_KINDS];
} Budget;

#define OPTION_LIST_LIMIT 1024

// Its texts are never NULL. They point into the struct, so it must not be copied.
typedef struct {
    Mode mode;
    const char *log;    // empty: the default name
    const char *output; // the directory that `puddle run` collects ledgers and snapshots in
    bool walls;
    bool fill;             // the master switch; after parsing, the two below already reflect it
    bool fill_new;         // 0xABADFEED
    bool fill_freed;       // 0xDEADBEEF
    uint64_t depth;        // 1 to DEPTH_LIMIT
    uint64_t keep_sites;   // 0: no limit
    uint64_t stack_sample; // the mean gap between whole stacks in mode=watch, in bytes
    uint64_t quarantine;   // bytes in each lane: walls/quarantine.h
    OnError on_error;
    uint64_t exitcode; // 0: unset
    Unmeasured unmeasured;
    Budget budget;
    bool leaks;          // run the leak scan
    bool runtimes;       // switch off the pools of GLib, CPython and PHP
    bool loose_pointers; // unaligned and tagged interior words are possible pointers
    bool annotations;    // answer Valgrind's client requests
    bool show_data;      // errors show the bytes written, and command lines their secrets
    Names names;
    const char *suppressions; // paths, one on each line
    const char *only;         // patterns: keep findings whose stack has such a frame
    const char *programs;     // patterns: only processes so named report
    bool forks;               // children report before they exec
    BlockChoice guard;
    GuardSide guard_side;
    uint64_t guard_align; // of blocks guarded at their end: 1, 2, 4, 8 or 16
    BlockChoice fail;
    uint64_t heap_limit;        // live bytes; 0: none
    uint64_t snapshot_signal;   // 0: none
    uint64_t snapshot_interval; // nanoseconds; 0: none
    uint64_t snapshot_growth;   // bytes; 0: none
    uint64_t snapshot_keep;     // how many snapshot files a process keeps
    bool snapshot_scan;         // those snapshots include a leak scan and a wall check

    // The storage comes last and is touched only when a text is given, so that its pages cost
    // nothing by default.
    struct {
        char log[PATH_MAX];
        char output[PATH_MAX];
        char suppressions[PATH_MAX];
        char only[OPTION_LIST_LIMIT];
        char programs[OPTION_LIST_LIMIT];
    } storage;
} Options;

typedef struct {
    const char *key;
    const char *value_name;    // as the help shows it: "debug|fast", "PATH"
    const char *default_value; // as options_parse reads it; empty for a text that is unset
    const char *help;
} OptionInfo;

// The table's row at `index`, or NULL past its end.
const OptionInfo *options_info(size_t index);

void options_set_defaults(Options *options);

// Applies a PUDDLE_OPTIONS string. Each bad pair is passed to `complain` as one printable sentence
// and skipped; the others still apply. Returns false if there was one.
bool options_parse(Options *options, const char *text,
                   void (*complain)(const char *message, void *context), void *context);

// The same for one key and a value that is taken as it is, without quotes or separators.
bool options_set(Options *options, const char *key, const char *value,
                 void (*complain)(const char *message, void *context), void *context);

// Complains of options that cannot be honoured together. options_parse ends with this.
bool options_agree(const Options *options, void (*complain)(const char *message, void *context),
                   void *context);

// Writes the options that differ from their defaults, in a form that options_parse reads back. A
// pair that does not fit is left out.
void options_describe(const Options *options, char *buffer, size_t size);

// True if `name` matches one of the patterns in a list such as `programs`: patterns are separated
// by '+', and match whole, with * and ? as wildcards. "++" stands for itself, as in g++.
bool options_list_matches(const char *list, const char *name);

// False if the `programs` option leaves a program of this name out.
static inline bool options_count_program(const Options *options, const char *name) {
    return options->programs[0] == '\0' || options_list_matches(options->programs, name);
}

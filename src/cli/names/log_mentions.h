// Finds where a text log speaks of a place in a module that it could not name in full.
#pragma once

#include "options/span.h"
#include "snapshot/snapshot.h"

typedef enum {
    MENTION_FRAME,    // a whole line of a stack
    MENTION_HEADLINE, // MODULE+0xOFFSET within a line, or NAME (MODULE) above a stack
    MENTION_GLOBAL,   // the words "a global"
} MentionKind;

typedef struct {
    MentionKind kind;
    Span text;       // what a name would replace
    size_t line;     // counted from 0
    size_t number;   // of a frame, in its stack
    Span label;      // what the log calls the module
    size_t labels;   // where the modules of its entry start in `LogMentions.labels`
    uint32_t module; // its module among those; 0 if the entry does not list it
} Mention;

typedef struct {
    Snapshot snapshot; // frame N is the place that mention N speaks of; 0 is blank in both
    Mention *mentions;
    size_t mention_capacity;
    SnapshotModule *labels; // for each entry, a blank row and then its modules, by their labels
    size_t label_count;
    size_t label_capacity;
} LogMentions;

// `log` has plain line ends, and must outlive the result.
void log_mentions_find(LogMentions *found, Arena *arena, Span log);

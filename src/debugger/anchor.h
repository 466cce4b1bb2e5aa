// What leads a debugger to Puddle's tables when the library has no symbols but its exports. The
// library exports one of these, as `puddle_debugger_anchor`.
#pragma once

#define ANCHOR_MAGIC "PUDDLEA"

typedef struct {
    // These two never move, so that a reader can refuse a library of another build.
    char magic[8];
    const void *library; // its first page, which holds its build id

    const void *options;  // Options
    const void *hash;     // HashView
    const void *ledger;   // LedgerView
    const void *items;    // a RangeTable for each depth
    const void *mappings; // RangeTable
} Anchor;

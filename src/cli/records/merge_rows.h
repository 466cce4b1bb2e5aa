// Carries the tables of one snapshot over into another, reusing the rows that are already there.
#pragma once

#include "cli/basics/row_index.h"
#include "snapshot/snapshot.h"

typedef struct {
    Snapshot *whole;
    RowIndex texts;
    RowIndex modules;
    RowIndex frames;
    RowIndex pools;
    RowIndex sites;
    RowIndex ownerships;
    RowIndex errors;
    RowIndex odd_calls;
    RowIndex rules;
} RowMerger;

RowMerger row_merger_start(Snapshot *whole, Arena *scratch);

// Equal texts get equal ids.
TextId row_merger_text(RowMerger *merger, const Snapshot *part, TextId text);

// `has_peak` marks the one part whose peak, timeline and slot map stand for the whole.
void row_merger_add(RowMerger *merger, const Snapshot *part, bool has_peak);

// A sum that is unmeasured if either term is.
static inline void figure_add(uint64_t *total, uint64_t more) {
    *total = *total == UNMEASURED || more == UNMEASURED ? UNMEASURED : *total + more;
}

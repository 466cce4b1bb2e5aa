// The values that options take, read from text and written back. Each parser wants the whole span.
#pragma once

#include "options/options.h"
#include "options/span.h"

// Room for any value that is written here.
#define VALUE_TEXT_LIMIT 512

typedef struct {
    char text[24];
} ShortText;

// on, true, yes, 1; off, false, no, 0.
bool value_parse_switch(Span text, bool *on);

bool value_parse_count(Span text, uint64_t *count);

// 4096, 4K, 4KB, 4KiB; M and G likewise.
bool value_parse_size(Span text, uint64_t *bytes);
ShortText value_show_size(uint64_t bytes);

// 500ms, 10s, 5m, 2h.
bool value_parse_interval(Span text, uint64_t *nanoseconds);
ShortText value_show_interval(uint64_t nanoseconds);

// off, all, or conditions joined by '+': site/ID, size/RANGE, sample/N, nth/RANGE. A range is N
// or MIN-MAX, of which one end may be left out.
bool value_parse_blocks(Span text, BlockChoice *choice);
void value_show_blocks(const BlockChoice *choice, char text[VALUE_TEXT_LIMIT]);

// off, or MEASURE/LIMIT joined by '+'.
bool value_parse_budget(Span text, Budget *budget);
void value_show_budget(const Budget *budget, char text[VALUE_TEXT_LIMIT]);

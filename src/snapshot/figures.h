// Numbers as people read them, without floating point or the locale. Each gives "unmeasured" for
// UNMEASURED. Use the result within the expression that makes it: figure_size(bytes).text.
#pragma once

#include "base/vocabulary.h"

typedef struct {
    char text[80];
} Figure;

Figure figure_count(uint64_t count);                      // "1,234,567"
Figure figure_counted(uint64_t count, const char *noun);  // "1 block", "2 blocks"; a short noun
Figure figure_size(uint64_t bytes);                       // "40 B", "48.8 KiB"
Figure figure_bytes(uint64_t bytes);                      // "40 bytes", "9,999 bytes", "48.8 KiB"
Figure figure_amount(Amount amount);                      // "40 bytes in 1 block"
Figure figure_amount_of(Amount amount, const char *noun); // "4 KiB in 1 mapping"
Figure figure_time(uint64_t nanoseconds);                 // "350 ns", "1.5 ms", "2 h 05 min"
Figure figure_share(uint64_t part, uint64_t whole);       // "41%", "<1%"

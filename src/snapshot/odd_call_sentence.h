// What an odd call was, in words that every format uses.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

// "absurd-size"
const char *oddity_name(Oddity oddity);

// Appends one sentence with no full stop: "malloc was asked for 18446744073709551608 bytes".
void odd_call_sentence_append(Buffer *out, const Snapshot *snapshot, const OddCallRow *call);

// How many of the rows are allocations that failed on purpose.
size_t odd_calls_count_failures(const Snapshot *snapshot);

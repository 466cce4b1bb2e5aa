// Makes random calls of every kind to the allocator's core, and checks each against a table of what
// should be live. Any disagreement aborts. It needs no test framework, so that tests/races can run
// it under ThreadSanitizer.
#pragma once

#include <stddef.h>

// Once per process, with the text of PUDDLE_OPTIONS.
void model_start(const char *options);

// Blocks stay in the table, for any thread to find. With `misuses`, for one thread only, some calls
// are wrong and must each be counted as one error.
void model_run(unsigned seed, size_t steps, bool misuses);

// Runs `waves` of threads, one after the other, so that later ones take over seats.
void model_run_on_threads(unsigned waves, size_t steps);

// Checks the heap's structures, every wall and fill, and the ledger's counts. No thread may run.
void model_validate(void);

// Releases every block, after which no puddle may be left.
void model_finish(void);

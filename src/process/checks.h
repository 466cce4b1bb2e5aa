// The checks that a program asks for as it runs: see puddle.h.
#pragma once

#include "base/vocabulary.h"
#include "os/arch.h"

long checks_walls(void);

typedef enum { LOG_IF_LOST, LOG_ALWAYS } LeakLogging;
long checks_leaks(LeakLogging logging);

typedef struct {
    Amount leaked; // directly or indirectly
    Amount possible;
    Amount reachable;
    Amount hidden;
} LeakFigures;

// For a caller that holds all of these registers. It logs a section if anything is lost, and gives
// zeros if there was no scan.
LeakFigures checks_leaks_at(const Registers *registers);

// Returns 0, or a negated errno value.
int checks_snapshot(const char *path);

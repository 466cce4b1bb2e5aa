// The checks that a program asks for as it runs: see puddle.h.
#pragma once

long checks_walls(void);

typedef enum { LOG_IF_LOST, LOG_ALWAYS } LeakLogging;
long checks_leaks(LeakLogging logging);

// Returns 0, or a negated errno value.
int checks_snapshot(const char *path);

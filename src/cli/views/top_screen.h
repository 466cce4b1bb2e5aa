// The screen of `puddle top`: a process's headlines in a table, and the callers and stack of the
// chosen one.
#pragma once

#include "cli/names/namer.h"

typedef enum { ORDER_LIVE, ORDER_GROWTH, ORDER_RATE, ORDER_MAPPED } TopOrder;

typedef struct {
    const Snapshot *baseline; // growth counts from this one
    const Snapshot *previous; // rates count from this one
    Snapshot *latest;
    bool is_latest_named;
    bool has_ended;
    TopOrder order;
    long chosen; // a row of the table; drawing brings it into range
} TopView;

// ncurses has been started.
void top_screen_draw(TopView *view, Namer *namer);

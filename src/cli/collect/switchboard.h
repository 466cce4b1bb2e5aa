// The collector's sockets: it accepts connections, and hands each event to its place.
#pragma once

#include "cli/collect/members.h"

typedef struct {
    int descriptor;
    bool has_spoken; // otherwise a fork child may be about to
    uint64_t opened_at;
    RunEvent question; // one that awaits its reply, or EVENT_NONE
} Connection;

typedef struct {
    uint64_t secret;
    pid_t command; // the pid of `puddle run`
    int listeners[2];
    int control;             // the connection of `puddle run`; -1 once that is closed
    Connection *connections; // the oldest first
    size_t count;
    Members members;
} Switchboard;

void switchboard_add(Switchboard *board, int descriptor);

// Waits up to so many nanoseconds for something to happen, and takes in all that has. Questions are
// noted, not answered. False if nothing had happened.
bool switchboard_pump(Switchboard *board, uint64_t patience);

// True while a process that was forked a moment ago has yet to announce itself.
bool switchboard_expects_child(const Switchboard *board);

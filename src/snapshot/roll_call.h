// Works out, from a run's events, which processes keep it from being clean. Whoever starts a
// program says so, and the program says when it begins and ends, so one that stays silent is missed
// by name. The events of different processes may come in any order.
#pragma once

#include "os/arena.h"
#include "snapshot/run_protocol.h"

typedef struct {
    RunEvent event;
    const char *program;
    const char *reason;
} RollEntry;

// Ready for use once `arena` is set. If that runs out, entries are missing.
typedef struct {
    Arena *arena;
    RollEntry *entries;
    size_t count;
    size_t capacity;
} RollCall;

// Takes an event whose payload is a name and a reason. False if it is not one.
bool roll_call_add(RollCall *roll, const RunEvent *event, const char *payload);

// Takes events laid end to end. False if they were damaged, or memory ran out.
bool roll_call_add_all(RollCall *roll, const char *bytes, size_t size);

// Visits the last word on each program that was expected and did not begin, each image that has not
// ended, and each that ended other than well. False if memory ran out.
bool roll_call_each_concern(const RollCall *roll,
                            void (*visit)(const RollEntry *entry, void *context), void *context);

// Why a program that was expected has given no verdict, as a clause.
const char *roll_call_absence(const RollEntry *expected);

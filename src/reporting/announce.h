// Tells whoever gives the run its verdict that a process begins, starts a program or ends: see
// snapshot/roll_call.h. These are safe in a signal handler and in a vfork child.
#pragma once

#include "ledger/ledger.h"
#include "snapshot/run_protocol.h"
#include "snapshot/snapshot.h"

// True if somebody accounts for every process.
bool announcements_are_heard(void);

// Call before a fork. Returns a descriptor, or a negative number, for the parent to close and the
// child to give to announce_beginning. While it is open, the verdict waits for the child.
int announce_expect_child(void);

// `kind` is EVENT_BEGAN or EVENT_FORKED. `connection` is from announce_expect_child, or is -1.
// Returns how to share the ledger with the collector, or NULL.
LedgerSharer *announce_beginning(EventKind kind, int connection);

// True if the collector has taken this process on, and so keeps its records and writes its log.
bool announce_is_collected(void);

// `obstacle` says why the program cannot be measured, or is empty. The time names the expectation.
void announce_program(int pid, uint64_t time, const char *program, const char *obstacle);
void announce_call_off(int pid, uint64_t time);

// `last` is this image's last snapshot, or NULL if another process takes over its records.
void announce_end(const Snapshot *last);
void announce_resumption(void);

// False if an event of this process could not be written now.
bool announce_can_write(void);

// The way to the collector of `puddle run`, which keeps the run's records. It takes no right, path,
// disk space or file size of this process's. A connection is made for each message, so the program
// sees no descriptor, unless it is about to lose the means of connecting.
#pragma once

#include "ledger/ledger.h"
#include "snapshot/run_protocol.h"
#include "snapshot/snapshot.h"

// A new connection, or a negative number. Made before a fork and used by the child, it also tells
// the collector that a process is on its way.
int collector_connect(void);

// Holds a connection open, for this process and for the programs that it starts.
void collector_keep_connection(void);

// After a seccomp filter has gone in: programs that are started from now on cannot read the filter,
// so they get the connection only if it is safe to use. False if this process cannot report either.
bool collector_review_connection(void);

// Each takes a connection to use and close, or -1. False if the collector was out of reach.
bool collector_send(int connection, const NamedEvent *named, size_t size);

// Sends a beginning with a file for the ledger. `*share` is NULL if there could be no such file.
bool collector_enrol(int connection, const NamedEvent *named, size_t size, LedgerSharer **share);

// Only for the reporter.
bool collector_send_snapshot(EventKind kind, size_t detail, const Snapshot *snapshot);

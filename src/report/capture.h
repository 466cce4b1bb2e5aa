// Turns a ledger into a snapshot, inside the process or from outside it. The ledger may be
// changing meanwhile, or damaged: every index in the result is in range all the same.
#pragma once

#include "report/snapshot.h"

bool capture_is_ledger(const void *image, size_t size);

// Fills a snapshot fresh from snapshot_init from a ledger file's contents, as ENDING_RUNNING, with
// `duration` the last moment that the ledger knows of. On failure `*problem` names the cause.
bool capture_ledger_file(Snapshot *snapshot, const void *image, size_t size, const char **problem);

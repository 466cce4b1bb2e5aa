// Who this process is, as its ledger says, and the names of its files in the `output` directory.
#pragma once

// The base name of argv[0].
const char *identity_program(void);

// False if memory ran out.
bool identity_start_ledger(void);

// In a fork child. An heir takes its parent's place, and so removes the parent's file.
// `connection` leads to the collector, or is -1.
void identity_follow_fork(bool is_heir, int connection);

// DIR/PID.START.`suffix`. NULL if this process keeps no such files. The buffer is shared: it is for
// start-up and the reporter.
const char *identity_path(const char *suffix);

// The last report of a process image, however it ends. There is only one: whichever thread comes
// second waits for it. All of this is safe in a signal handler and in a vfork child.
#pragma once

#include <signal.h>
#include <stdint.h>

// Returns the status to exit with. The frames of `last_call`, if it is not 0, hold no roots.
int ending_by_exit(int status, uintptr_t last_call);

void ending_by_signal(const siginfo_t *info, const ucontext_t *context);

// In the parent that daemon() is about to end. Its child takes over its records.
void ending_by_daemon(void);

// True if a report was made, which must then be withdrawn should the exec fail. With `is_last`, no
// later program in this process will load Puddle.
bool ending_by_exec(bool is_last);
void ending_withdraw(void);

// The program has had its leak check early, or wants none. `reason` becomes a note.
void ending_skip_leak_scan(const char *reason, bool has_found_leaks);

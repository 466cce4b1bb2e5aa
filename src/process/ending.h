// The last report of a process image, however it ends. There is only one: whichever thread comes
// second waits for it. All of this is safe in a signal handler and in a vfork child.
#pragma once

#include <signal.h>
#include <stdint.h>

// Returns the status to exit with. The frames of `last_call`, if it is not 0, hold no roots.
int ending_by_exit(int status, uintptr_t last_call);

void ending_by_signal(const siginfo_t *info, const ucontext_t *context);

// True if a report was made, which must then be taken back should the exec fail.
bool ending_by_exec(void);
void ending_take_back(void);

// The program has had its leak check early, or wants none. `reason` becomes a note.
void ending_skip_leak_scan(const char *reason, bool has_found_leaks);

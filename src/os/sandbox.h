// The seccomp filters that the program has installed. Puddle keeps a copy of each and runs it over
// its own system calls first, so that it does without a call rather than get the program killed.
// As in the kernel, a filter binds the thread that installed it and the threads which that starts.
#pragma once

#include <linux/filter.h>
#include <stdint.h>

// Records a filter that the kernel has accepted from this thread.
void sandbox_add_filter(const struct sock_fprog *filter);

// Records that every thread now has this one's filters, by SECCOMP_FILTER_FLAG_TSYNC.
void sandbox_spread(void);

// Records strict mode, which leaves this thread read, write and exit.
void sandbox_enter_strict(void);

// The filters that do not bind a thread. It hands them to those that it starts. A thread whose
// start Puddle did not see is exempt from none.
typedef uint64_t Exemptions;
Exemptions sandbox_exemptions(void);
void sandbox_inherit(Exemptions exemptions);

// Notes a filter that was in place before the program began, whose rules cannot be read. Common
// ones allow what any service does, so Puddle avoids only its unusual calls.
void sandbox_detect_inherited(void);
bool sandbox_is_inherited(void);

// A filter may pass a call to a supervisor. During a report that one may be stopped or gone, and
// the call would never return, so the thread does without.
void sandbox_avoid_supervisors(bool avoids);

// True once a filter of the program's own binds this thread.
bool sandbox_is_active(void);
bool sandbox_allows(long number, const long arguments[6]);

// For what a signal handler needs, on whichever thread it runs. Judged with zeros for arguments.
bool sandbox_allows_every_thread(long number);

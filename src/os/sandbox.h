// The seccomp filters that the program has installed. Puddle keeps a copy of each and runs it over
// its own system calls first, so that it does without a call rather than get the program killed.
#pragma once

#include <linux/filter.h>

// Records a filter that the kernel has accepted.
void sandbox_add_filter(const struct sock_fprog *filter);

// Records strict mode, which leaves read, write and exit.
void sandbox_enter_strict(void);

// Notes a filter that was in place before the program began, whose rules cannot be read. Common
// ones allow what any service does, so Puddle avoids only its unusual calls.
void sandbox_detect_inherited(void);
bool sandbox_is_inherited(void);

// True once the program has installed a filter of its own.
bool sandbox_is_active(void);
bool sandbox_allows(long number, const long arguments[6]);

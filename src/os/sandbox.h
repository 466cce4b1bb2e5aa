// The seccomp filters that the program has installed. Puddle keeps a copy of each and runs it over
// its own system calls first, so that it does without a call rather than get the program killed.
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

// Records a filter that the kernel has accepted.
void sandbox_add_filter(const struct sock_fprog *filter);

// Records strict mode, which leaves read, write and exit.
void sandbox_enter_strict(void);

bool sandbox_is_active(void);
bool sandbox_allows(long number, const long arguments[6]);

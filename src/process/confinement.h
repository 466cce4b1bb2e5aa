// For a process that is about to give up rights: to its files, to /proc, or to system calls.
#pragma once

#include <linux/filter.h>

// Opens now what the report will need.
void confinement_prepare(void);

// Call before this process enters namespaces, or makes a child in them. `flags` are clone's.
void confinement_before_namespaces(unsigned long flags);
void confinement_before_clone(unsigned long flags);

// Call before and after the program asks for seccomp. `filter` is NULL for strict mode, and
// `flags` are those of the seccomp call.
void confinement_before_seccomp(void);
void confinement_after_seccomp(bool is_granted, const struct sock_fprog *filter,
                               unsigned long flags);

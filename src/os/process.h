// Facts about this process. They hold from the first malloc on, before libc is initialised.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each is 0 where a sandbox forbids asking.
int process_id(void);
int process_parent_id(void);
int process_thread_id(void);

bool process_thread_exists(int pid, int thread);

// True if libc knows that no second thread was ever started.
bool process_is_single_threaded(void);

// True under qemu-user, which translates /proc/self/exe and /proc/self/maps, and shows its own
// threads, mappings and pages everywhere else.
bool process_is_emulated(void);

// True if the kernel counts in other pages than page_size(), as it may under qemu-user.
bool process_has_emulated_pages(void);

// As the kernel passed them, NULL-terminated.
char **process_arguments(void);

// A variable of the environment that the process began with, or NULL.
const char *process_variable(const char *name);

// Where the main thread's stack began.
uintptr_t process_stack_base(void);

// UNMEASURED without /proc.
uint64_t process_resident_size(void);

// vm.max_map_count, or the kernel's default without /proc.
uint64_t process_mapping_limit(void);

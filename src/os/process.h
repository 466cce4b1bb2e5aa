// Facts about this process. They hold from the first malloc on, before libc is initialised.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Each is 0 where a sandbox forbids asking.
int process_id(void);
int process_parent_id(void);
int process_thread_id(void);

// The id of the process that this memory belongs to, as noted at its start or after a fork.
void process_note_own_id(void);
int process_own_id(void);

// False in a child that shares or copied this memory unannounced: by vfork, or by a raw clone.
bool process_owns_memory(void);

bool process_thread_exists(int pid, int thread);

// True if the main thread of process `pid` is running, or waits only for a processor or the disk.
bool process_is_busy(int pid);

// The name of a thread of process `pid`, or of this one if that is 0. Empty if it cannot be had.
void process_thread_name(int pid, int thread, char *name, size_t capacity);

// True if libc knows that no second thread was ever started.
bool process_is_single_threaded(void);

// The program's arguments as the kernel passed them, NULL-terminated.
char **process_arguments(void);

// The value of an environment variable, or NULL. While `environ` is NULL, as it is before libc is
// initialised, this reads the environment that the process began with.
const char *process_variable(const char *name);

// Where the main thread's stack began.
uintptr_t process_stack_base(void);

// UNMEASURED without /proc.
uint64_t process_resident_size(void);

// vm.max_map_count, or the kernel's default without /proc.
uint64_t process_mapping_limit(void);

// Stops the process's other threads so that their registers and stacks hold still: by signal,
// without ptrace, and with bounded waits. One caller at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "os/arena.h"

typedef struct {
    int id;
    const ucontext_t *context; // NULL unless the thread was stopped
    uintptr_t thread_pointer;

    // Private to world.c.
    int listed_id;
    uint32_t state;
} StoppedThread;

typedef struct {
    StoppedThread *threads;
    size_t count;
    size_t missed;       // threads that did not stop in time
    bool is_uncounted;   // the threads could not all be listed
    bool main_has_ended; // by pthread_exit, so its stack is dead
} World;

// `self` is the thread that the caller runs on, or stands in for. `libc_thread_count`, which may be
// NULL, shows whether all were found where /proc is out of reach.
void world_stop(World *world, int pid, int self, const uint32_t *libc_thread_count, Arena *arena);

typedef enum {
    RESUME_ALL,
    // For a process about to end. A thread whose system call cannot be taken up again would see
    // an EINTR, and might act on it, so it stays a while longer.
    RESUME_UNDISTURBED,
    // For a process that ends at once. Every thread stays a while longer, or it could act, and even
    // exit, after the moment at which it would have been gone.
    RESUME_NONE,
} Resumption;

void world_resume(Resumption resumption);

// Every assumption about glibc's insides. A layout is read from what libc publishes for debuggers
// where it does, and is checked against the process before anything is concluded from it.
#pragma once

#include "os/mappings.h"

// Where the main thread's stack began: at argc, which argv and the environment follow.
uintptr_t libc_initial_stack(void);
char **libc_initial_arguments(void);
char **libc_initial_environment(void);

// The lock on the list of streams, which fork takes after its handlers. It is recursive. A fork
// child resets it.
void libc_lock_streams(void);
void libc_unlock_streams(void);
void libc_reset_streams_lock(void);

// True if libc knows that no second thread was ever started.
bool libc_is_single_threaded(void);

// The name of libc's count of the live threads that it knows, a uint32_t, from glibc 2.34 on.
#define LIBC_THREAD_COUNT "__nptl_nthreads"

// What only the layers above can find out.
typedef struct {
    void *(*find_export)(const char *name); // of libc; NULL if it has none of that name
    Range libpthread_data;                  // the variables of that library, if it is loaded
    Range loader_data;                      // the loader's variables
} LibcModules;

// libc keeps the stacks of ended threads mapped, stale pointers and all. This calls `visit` for the
// dead part of each: all of it, except that a thread that is yet to be joined keeps its result.
// The other threads must hold still. False if libc's lists of threads were not recognised.
bool libc_each_dead_stack(const LibcModules *modules, const AddressSpace *space,
                          void (*visit)(Range dead, void *context), void *context);

// exit ends by making the streams unbuffered, and so drops its pointers to the buffers that the
// program gave to setvbuf. This calls `visit` for the words of each stream that hold them.
void libc_each_dropped_at_exit(const LibcModules *modules, const AddressSpace *space,
                               void (*visit)(Range words, void *context), void *context);

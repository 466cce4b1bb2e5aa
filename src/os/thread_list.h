// The threads of this process, as /proc shows them; or without /proc, those that Puddle has seen.
#pragma once

#include <stddef.h>

#include "os/arena.h"
#include "os/signal_frame.h"

// /proc may belong to an outer pid namespace, where a thread has another id.
typedef struct {
    int listed_process; // this process's id in /proc
    bool is_foreign;
    bool lacks_proc;
    int *listed_ids;
    size_t count;
    size_t capacity;
} ThreadList;

// Fills a list that holds only the id which the process knows itself by, or reads one again.
bool thread_list_read(ThreadList *list, Arena *arena);

// The id that the process knows a listed thread by, or 0 if the thread is gone.
int thread_list_id(const ThreadList *list, int listed_id);

typedef enum {
    TASK_UNKNOWN,
    TASK_LIVE,
    TASK_ENDED,       // a main thread that has ended stays listed
    TASK_KERNELS_OWN, // a worker of io_uring or vhost, which never runs the program's code
} TaskState;

TaskState thread_list_state(const ThreadList *list, int listed_id);

// The system call that a thread sleeps in. Zeroed if there is none, or the kernel will not say.
CallSighting thread_list_call(const ThreadList *list, int listed_id);

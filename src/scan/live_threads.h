// What each thread holds: its registers, and the part of its stack that is in use.
#pragma once

#include "os/arch.h"
#include "os/mappings.h"
#include "os/world.h"

// Where the thread that asks for a scan stands.
typedef struct {
    const ucontext_t *context; // if it is in a handler of Puddle's; otherwise:
    Registers registers;       // saved by a function that has not returned
    bool holds_blocks;         // Puddle's own frames may, as they do inside malloc
    uintptr_t last_call;       // a function such as exit, whose frames hold only stale words; or 0
    bool is_at_exec;
} Viewpoint;

typedef struct {
    int id;
    Registers registers;
    Range vector_registers;
    const Mapping *stack;   // NULL if it runs on a fibre or an alternate stack
    uintptr_t live_from;    // the stack is dead below this
    uintptr_t signal_stack; // the start of its alternate stack, which only the kernel may know
} LiveThread;

LiveThread live_thread_self(const AddressSpace *space, const Viewpoint *viewpoint, int id);
LiveThread live_thread_stopped(const AddressSpace *space, const StoppedThread *stopped);

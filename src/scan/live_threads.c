#include "scan/live_threads.h"

#include <sys/param.h>

#include "os/process.h"
#include "os/system_call.h"
#include "trace/module.h"
#include "trace/unwind.h"

#define LAST_CALL_REACH 8 // frames

static bool holds(const Mapping *mapping, uintptr_t address) {
    return mapping->range.start <= address && address < mapping->range.end;
}

// The stacks that libc makes lie just above a guard.
static bool is_guarded_stack(const AddressSpace *space, const Mapping *mapping) {
    return mapping != space->list && mapping->anonymous && !mapping[-1].readable &&
           mapping[-1].range.end == mapping->range.start;
}

static const Mapping *stack_at(const AddressSpace *space, uintptr_t sp, uintptr_t thread_pointer) {
    // After an overflow, `sp` lies just below its mapping.
    const Mapping *mapping = address_space_after(space, sp);
    bool is_stack = mapping != NULL && (holds(mapping, process_stack_base()) ||
                                        (holds(mapping, thread_pointer) && sp < thread_pointer &&
                                         is_guarded_stack(space, mapping)));
    return is_stack ? mapping : NULL;
}

// A fibre's stack may be an array on the thread's, with live frames below it.
static bool unwinds_to_the_end(Unwinder *unwinder) {
    UnwindResult result;
    while ((result = unwinder_step(unwinder)) == UNWIND_STEPPED) {
    }
    return result == UNWIND_OUTERMOST;
}

static LiveThread describe(const AddressSpace *space, Unwinder *unwinder, int id,
                           uintptr_t thread_pointer) {
    uintptr_t sp = unwinder->registers.value[REGISTER_SP];
    LiveThread thread = {.id = id,
                         .registers = unwinder->registers,
                         .stack = stack_at(space, sp, thread_pointer),
                         .live_from = sp - (unwinder->is_at_signal ? RED_ZONE : 0)};
    if (thread.stack != NULL && !unwinds_to_the_end(unwinder)) {
        thread.live_from = thread.stack->range.start;
    }
    return thread;
}

static LiveThread describe_at_signal(const AddressSpace *space, const ucontext_t *context, int id,
                                     uintptr_t thread_pointer) {
    StackReader reader = {0};
    Unwinder unwinder;
    unwinder_start_at_signal(&unwinder, &reader, context);
    LiveThread thread = describe(space, &unwinder, id, thread_pointer);
    size_t size;
    uintptr_t vectors = (uintptr_t)arch_vector_registers(context, &size);
    thread.vector_registers = (Range){vectors, vectors + size};
    thread.signal_stack = (uintptr_t)context->uc_stack.ss_sp;
    return thread;
}

LiveThread live_thread_stopped(const AddressSpace *space, const StoppedThread *stopped) {
    return describe_at_signal(space, stopped->context, stopped->id, stopped->thread_pointer);
}

static bool is_in_puddle(const Unwinder *unwinder) {
    Module module;
    return module_containing(unwinder_address(unwinder), &module) && module_is_puddle(module.map);
}

static void skip_dead_frames(Unwinder *unwinder, uintptr_t last_call) {
    Unwinder next = *unwinder;
    while (is_in_puddle(&next) && unwinder_step(&next) == UNWIND_STEPPED) {
        *unwinder = next;
    }
    for (int i = 0; last_call != 0 && i < LAST_CALL_REACH && unwinder_step(&next) == UNWIND_STEPPED;
         i++) {
        if (next.function == last_call) {
            *unwinder = next;
            return;
        }
    }
}

LiveThread live_thread_self(const AddressSpace *space, const Viewpoint *viewpoint, int id) {
    uintptr_t thread_pointer = arch_thread_pointer();
    if (viewpoint->context != NULL) {
        return describe_at_signal(space, viewpoint->context, id, thread_pointer);
    }
    StackReader reader = {0};
    Unwinder unwinder = {.registers = viewpoint->registers, .reader = &reader};
    if (!viewpoint->holds_blocks) {
        skip_dead_frames(&unwinder, viewpoint->last_call);
    }
    LiveThread thread = describe(space, &unwinder, id, thread_pointer);
    stack_t signal_stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &signal_stack);
    thread.signal_stack = (uintptr_t)signal_stack.ss_sp;
    return thread;
}

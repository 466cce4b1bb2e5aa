// How a compiler that works at run time tells the program's unwinder about its code. Puddle listens
// in, so that stacks go on through that code.
#include "core/stacks.h"
#include "interpose.h"
#include "process/life.h"
#include "process/operators.h"
#include "trace/cfi_registered.h"
#include "trace/rules.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

// Plug-ins may each bring their own unwinder, as they do their own operator new.
static void pass_on(Operator *call, void *frames, uintptr_t caller) {
    typedef void FramesCall(void *frames);
    life_start();
    FramesCall *next = (FramesCall *)operators_without_puddle(call, caller);
    if (next != NULL) {
        next(frames);
    }
}

EXPORTED(void __register_frame(void *frames)) {
    static Operator call = {.name = "__register_frame"};
    pass_on(&call, frames, CALLER.pc);
    cfi_register(frames);
}

EXPORTED(void __deregister_frame(void *frames)) {
    static Operator call = {.name = "__deregister_frame"};
    if (cfi_deregister(frames)) {
        rules_forget();
        stacks_forget_trails();
    }
    pass_on(&call, frames, CALLER.pc);
}

// NOLINTEND(bugprone-reserved-identifier)

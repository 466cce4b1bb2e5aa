#include "os/detour.h"

#if defined(__x86_64__)

#include <poll.h>
#include <string.h>

#include "os/arch.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/system_call.h"
#include "os/time_limit.h"

// It lies below the red zone of the program's frame, with the stack pointer at its start.
typedef struct {
    KernelCall call;   // as the program made it
    long socket_error; // negated; 0 unless ppoll waits in place of a call on a socket
    uint64_t deadline;
    union {
        LimitRoom room;
        struct {
            struct timespec limit; // the one part of the room that ppoll needs
            struct pollfd socket;
        };
    };
} Detour;

static_assert(offsetof(Detour, call.number) == 0 && offsetof(Detour, call.arguments) == 8 &&
                  offsetof(Detour, call.pc) == 64 && offsetof(Detour, socket_error) == 72 &&
                  sizeof(Detour) + RED_ZONE == 256,
              "the instructions below use these numbers");

extern const char detour_call[];
extern const char detour_after_call[];

// After a ppoll, a socket that is ready sends the program back to its own instruction. Arguments
// are wiped from the stack, where they could hide a leak. The kernel has saved the flags in r11.
ASSEMBLY_FUNCTION(detour_call, ".cfi_startproc\n"
                               ".cfi_def_cfa_offset 256\n"
                               ".cfi_offset %rip, 64 - 256\n"
                               "syscall\n"
                               ".globl detour_after_call\n"
                               ".hidden detour_after_call\n"
                               "detour_after_call: mov 64(%rsp), %rcx\n"
                               "cmpq $0, 72(%rsp)\n"
                               "je 1f\n"
                               "test %rax, %rax\n"
                               "js 1f\n"
                               "mov 72(%rsp), %rax\n"
                               "jz 1f\n"
                               "mov (%rsp), %rax\n"
                               "sub $2, %rcx\n"
                               "1: pop %rdi\n"
                               ".cfi_adjust_cfa_offset -8\n"
                               ".irp name,rdi,rsi,rdx,r10,r8,r9\n"
                               "mov (%rsp), %\\name\n"
                               "movq $0, (%rsp)\n"
                               "add $8, %rsp\n"
                               ".cfi_adjust_cfa_offset -8\n"
                               ".endr\n"
                               "mov %r11, (%rsp)\n"
                               "popfq\n"
                               ".cfi_adjust_cfa_offset -8\n"
                               "lea 256 - 64(%rsp), %rsp\n"
                               ".cfi_def_cfa_offset 0\n"
                               ".cfi_register %rip, %rcx\n"
                               "notrack jmp *%rcx\n"
                               ".cfi_endproc\n");

static void load_registers(ucontext_t *context, const KernelCall *call) {
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    greg_t *saved = context->uc_mcontext.gregs;
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++) {
        saved[registers[i]] = call->arguments[i];
    }
    saved[REG_RSP] = (greg_t)call->sp;
    saved[REG_RCX] = (greg_t)call->pc;
}

// How long a call that has just been struck may still wait, at most; 0 if it has no limit.
static uint64_t longest_wait(const KernelCall *call, CallShape shape) {
    if (call_shape_is_on_socket(shape)) {
        return time_limit_of_socket(shape, call->arguments);
    }
    if (!call_shape_has_timeout(shape, call->arguments)) {
        return 0;
    }
    // The kernel has told a sleep what is left of it, if the program asked.
    if (shape.timeout == TIMEOUT_SLEEP && call->arguments[shape.timeout_argument + 1] != 0) {
        shape.timeout_argument++;
    }
    return time_limit_read(shape, call->arguments);
}

bool detour_enter(ucontext_t *context, const KernelCall *call, uint64_t deadline) {
    CallShape shape = call_shape_of(call->number, call->arguments);
    Detour *detour = (Detour *)(call->sp - RED_ZONE) - 1;
    uint64_t limit = deadline != 0 ? time_limit_left(deadline) : longest_wait(call, shape);
    // A handler that has not switched stacks has its own frame where the detour would lie.
    if ((deadline == 0 && limit == 0) || !signal_frame_has_switched_stack(context) ||
        !pages_readable((uintptr_t)detour)) {
        return false;
    }
    *detour = (Detour){*call, .deadline = deadline != 0 ? deadline : clock_monotonic() + limit};
    KernelCall changed = *call;
    if (call_shape_is_on_socket(shape)) {
        detour->socket_error = -time_limit_socket_error(call->number);
        detour->socket = call_shape_socket_event(shape, call->arguments);
        changed = (KernelCall){SYS_ppoll, .arguments = {(long)&detour->socket, 1}};
        shape = CALL_SHAPE_OF_PPOLL;
    }
    time_limit_write(shape, changed.arguments, limit, &detour->room);
    changed.sp = (uintptr_t)detour;
    changed.pc = (uintptr_t)detour_after_call;
    load_registers(context, &changed);
    signal_frame_repeat_call(context, &changed);
    return true;
}

bool detour_leave(ucontext_t *context, KernelCall *call, uint64_t *deadline) {
    const greg_t *saved = context->uc_mcontext.gregs;
    if (saved[REG_RIP] != (greg_t)detour_call &&
        (saved[REG_RIP] != (greg_t)detour_after_call || saved[REG_RAX] != -EINTR)) {
        return false;
    }
    Detour *detour = (Detour *)signal_frame_sp(context);
    *call = detour->call;
    *deadline = detour->deadline;
    memset(detour, 0, sizeof *detour);
    load_registers(context, call);
    signal_frame_end_call(context, call, -EINTR);
    return true;
}

#else

bool detour_enter(ucontext_t *, const KernelCall *, uint64_t) {
    return false;
}

bool detour_leave(ucontext_t *, KernelCall *, uint64_t *) {
    return false;
}

#endif

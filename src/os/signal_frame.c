#include "os/signal_frame.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/numbers.h"
#include "os/arch.h"
#include "os/pages.h"

#define FRAME_ALIGNMENT 64 // of the saved vector registers

// Jumps to `handler` with the stack pointer at `frame`.
[[noreturn]] void signal_frame_enter(int number, siginfo_t *info, ucontext_t *context,
                                     SignalHandler *handler, uintptr_t frame);

static bool code_is(uintptr_t address, const void *code, size_t size) {
    return pages_readable(address) && pages_readable(address + size - 1) &&
           memcmp((const void *)address, code, size) == 0;
}

#if defined(__x86_64__)

static const unsigned char CALL_INSTRUCTION[] = {0x0F, 0x05};

ASSEMBLY_FUNCTION(signal_frame_enter, "mov %r8, %rsp\n"
                                      "xor %eax, %eax\n"
                                      "jmp *%rcx\n");

uintptr_t signal_frame_sp(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static KernelCall call_in_registers(const ucontext_t *context, long *result) {
    const greg_t *saved = context->uc_mcontext.gregs;
    *result = saved[REG_RAX];
    return (KernelCall){saved[REG_RAX],
                        {saved[REG_RDI], saved[REG_RSI], saved[REG_RDX], saved[REG_R10],
                         saved[REG_R8], saved[REG_R9]},
                        signal_frame_sp(context),
                        (uintptr_t)saved[REG_RIP]};
}

// The instruction leaves its return address in rcx.
static bool has_entered_kernel(const ucontext_t *context, uintptr_t return_address) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RCX] == return_address;
}

static void set_registers(ucontext_t *context, uintptr_t pc, long result) {
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
    context->uc_mcontext.gregs[REG_RAX] = result;
}

static long *overwritten_word(KernelCall *call) {
    return &call->number;
}

// Most calls load their number in the instruction before.
bool signal_frame_decode_call(KernelCall *call) {
    static const unsigned char load_eax[] = {0xB8};
    static const unsigned char clear_eax[] = {0x31, 0xC0};
    uintptr_t instruction = call->pc - sizeof CALL_INSTRUCTION;
    uint32_t number = 0;
    if (code_is(instruction - sizeof number - sizeof load_eax, load_eax, sizeof load_eax)) {
        memcpy(&number, (const void *)(instruction - sizeof number), sizeof number);
    } else if (!code_is(instruction - sizeof clear_eax, clear_eax, sizeof clear_eax)) {
        return false;
    }
    call->number = number;
    return number <= UINT16_MAX;
}

// The handler's return address comes first.
static uintptr_t frame_start(const siginfo_t *, const ucontext_t *context) {
    return (uintptr_t)context - sizeof(uintptr_t);
}

static void adjust_inner_pointers(ucontext_t *context, uintptr_t shift) {
    if (context->uc_mcontext.fpregs != NULL) {
        context->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)context->uc_mcontext.fpregs + shift);
    }
}

#elif defined(__aarch64__)

static const unsigned char CALL_INSTRUCTION[] = {0x01, 0x00, 0x00, 0xD4};

static_assert(offsetof(ucontext_t, uc_mcontext.regs[REGISTER_FP]) == 416, "it is loaded below");

// A jump through x16 may land on a function's entry under branch protection.
ASSEMBLY_FUNCTION(signal_frame_enter, "mov sp, x4\n"
                                      "ldr x29, [x2, 416]\n"
                                      "adrp x30, arch_signal_return\n"
                                      "add x30, x30, :lo12:arch_signal_return\n"
                                      "mov x16, x3\n"
                                      "br x16\n");

uintptr_t signal_frame_sp(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}

static KernelCall call_in_registers(const ucontext_t *context, long *result) {
    const mcontext_t *saved = &context->uc_mcontext;
    KernelCall call = {.number = (long)saved->regs[8], .sp = saved->sp, .pc = saved->pc};
    memcpy(call.arguments, saved->regs, sizeof call.arguments);
    *result = call.arguments[0];
    return call;
}

// The instruction leaves no trace in the registers.
static bool has_entered_kernel(const ucontext_t *, uintptr_t) {
    return true;
}

static void set_registers(ucontext_t *context, uintptr_t pc, long result) {
    context->uc_mcontext.pc = pc;
    context->uc_mcontext.regs[0] = (unsigned long)result;
}

static long *overwritten_word(KernelCall *call) {
    return &call->arguments[0];
}

bool signal_frame_decode_call(KernelCall *) {
    return false;
}

static uintptr_t frame_start(const siginfo_t *info, const ucontext_t *) {
    return (uintptr_t)info;
}

// Records that do not fit in the context lie after it, and one record points to them.
static void adjust_inner_pointers(ucontext_t *context, uintptr_t shift) {
    unsigned char *at = context->uc_mcontext.__reserved;
    for (struct _aarch64_ctx *record; (record = (void *)at)->size != 0; at += record->size) {
        if (record->magic == EXTRA_MAGIC) {
            ((struct extra_context *)record)->datap += shift;
        }
    }
}

#endif

static bool holds(const stack_t *stack, uintptr_t address) {
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

bool signal_frame_has_switched_stack(const ucontext_t *context) {
    const stack_t *stack = &context->uc_stack;
    return holds(stack, (uintptr_t)context) && !holds(stack, signal_frame_sp(context));
}

Struck signal_frame_read_call(const ucontext_t *context, KernelCall *call, long *result) {
    const size_t size = sizeof CALL_INSTRUCTION;
    *call = call_in_registers(context, result);
    if (has_entered_kernel(context, call->pc) && code_is(call->pc - size, CALL_INSTRUCTION, size)) {
        return STRUCK_AT_RETURN;
    }
    call->pc += size;
    return has_entered_kernel(context, call->pc) && code_is(call->pc - size, CALL_INSTRUCTION, size)
               ? STRUCK_AT_RESTART
               : STRUCK_ELSEWHERE;
}

CallSighting signal_frame_sighting_of(KernelCall call) {
    return (CallSighting){~*overwritten_word(&call), hash_bytes(0, &call, sizeof call)};
}

bool signal_frame_recognise_call(KernelCall *call, CallSighting sighting) {
    *overwritten_word(call) = ~sighting.inverted_word;
    return signal_frame_sighting_of(*call).hash == sighting.hash &&
           call->number != SYS_restart_syscall;
}

void signal_frame_repeat_call(ucontext_t *context, const KernelCall *call) {
    KernelCall copy = *call;
    set_registers(context, call->pc - sizeof CALL_INSTRUCTION, *overwritten_word(&copy));
}

void signal_frame_end_call(ucontext_t *context, const KernelCall *call, long result) {
    set_registers(context, call->pc, result);
}

void signal_frame_move(SignalHandler *handler, int number, siginfo_t *info, ucontext_t *context) {
    uintptr_t start = frame_start(info, context);
    uintptr_t end = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    uintptr_t shift = round_down(signal_frame_sp(context) - RED_ZONE - end, FRAME_ALIGNMENT);
    for (uintptr_t at = start; at < end + SMALLEST_PAGE_SIZE; at += SMALLEST_PAGE_SIZE) {
        if (!pages_readable(MIN(at, end - 1) + shift)) {
            return;
        }
    }
    memcpy((void *)(start + shift), (const void *)start, end - start);
    ucontext_t *moved = (ucontext_t *)((uintptr_t)context + shift);
    adjust_inner_pointers(moved, shift);
    signal_frame_enter(number, (siginfo_t *)((uintptr_t)info + shift), moved, handler,
                       start + shift);
}

// Everything that differs between processors: the system call instruction, the registers that
// unwinding follows, and where a signal saves them.
#pragma once

#include <linux/audit.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)

// Register numbers are DWARF's.
#define REGISTER_COUNT 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16
#define CALLEE_SAVED_REGISTERS 0xF048U // rbx, rbp, r12 to r15
#define RED_ZONE 128
#define AUDIT_ARCH_NATIVE AUDIT_ARCH_X86_64
#define VDSO_CLOCK_NAME "__vdso_clock_gettime"

static inline long arch_system_call(long number, const long arguments[6]) {
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uintptr_t arch_stack_pointer(void) {
    uintptr_t sp;
    __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
    return sp;
}

static inline void arch_pause(void) {
    __builtin_ia32_pause();
}

// Fills whole cache lines without reading them into the processor's caches.
static inline void arch_stream_words(uint32_t *start, size_t size, uint32_t word) {
    typedef uint32_t Vector __attribute__((vector_size(16)));
    Vector words = {word, word, word, word};
    for (Vector *at = (Vector *)start; (char *)at < (char *)start + size; at++) {
        __asm__("movntdq %1, %0" : "=m"(*at) : "x"(words));
    }
    __asm__ volatile("sfence" ::: "memory");
}

// The same for zeros, which some processors write in half the time.
void arch_stream_zeros(void *start, size_t size);

static inline uintptr_t arch_plain_code_address(uintptr_t address) {
    return address;
}

#elif defined(__aarch64__)

#define REGISTER_COUNT 32
#define REGISTER_FP 29
#define REGISTER_SP 31
#define REGISTER_RETURN 30
#define CALLEE_SAVED_REGISTERS 0x3FF80000U // x19 to x29
#define RED_ZONE 0
#define AUDIT_ARCH_NATIVE AUDIT_ARCH_AARCH64
#define VDSO_CLOCK_NAME "__kernel_clock_gettime"

static inline long arch_system_call(long number, const long arguments[6]) {
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uintptr_t arch_stack_pointer(void) {
    uintptr_t sp;
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return sp;
}

static inline void arch_pause(void) {
    __asm__ volatile("yield");
}

// These processors notice a long run of stores, and stream it by themselves.
static inline void arch_stream_words(uint32_t *start, size_t size, uint32_t word) {
    for (size_t i = 0; i < size / sizeof word; i++) {
        start[i] = word;
    }
}

// libc's memset zeroes whole cache lines with one instruction each.
static inline void arch_stream_zeros(void *start, size_t size) {
    __builtin_memset(start, 0, size);
}

// Return addresses may carry an authentication code above the address bits.
static inline uintptr_t arch_plain_code_address(uintptr_t address) {
    return address & (((uintptr_t)1 << 48) - 1);
}

#else
#error "Puddle runs on x86-64 and aarch64"
#endif

// The stack pointer as it was before the call to this function. On aarch64, Clang's
// __builtin_dwarf_cfa gives the frame pointer instead.
#if defined(__aarch64__) && defined(__clang__)
#define ARCH_CALLERS_SP ((uintptr_t)__builtin_sponentry())
#else
#define ARCH_CALLERS_SP ((uintptr_t)__builtin_dwarf_cfa())
#endif

static inline uintptr_t arch_thread_pointer(void) {
    return (uintptr_t)__builtin_thread_pointer();
}

typedef struct {
    uintptr_t value[REGISTER_COUNT];
    uintptr_t pc;
} Registers;

// Saves the callee-saved registers as they are in the caller; `pc` is the return address.
void arch_save_registers(Registers *registers);

void arch_registers_at_signal(const ucontext_t *context, Registers *registers);

// For os/residue.h. Both zero the scratch registers and the stack below the caller's, and return
// `result`. The first covers about `size` bytes, which is not 0, and the vector registers. The
// second covers one frame of a function that calls nothing.
void *arch_wipe_stack(void *result, size_t size);
void *arch_wipe_frame(void *result);

// Takes a context at a function's first instruction back to the call. False if that is unreadable.
bool arch_undo_call(ucontext_t *context);

// The vector registers in a signal's context, where compilers sometimes keep pointers.
const void *arch_vector_registers(const ucontext_t *context, size_t *size);

// True if `pc` is the code through which a signal handler returns.
bool arch_is_signal_return(uintptr_t pc);

// The context that the kernel saved, given the stack pointer at that code.
const ucontext_t *arch_signal_context(uintptr_t sp);

// True if the signal cut a system call short, so that it will return EINTR.
bool arch_interrupted_system_call(const ucontext_t *context);

typedef enum { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE } Access;
Access arch_faulting_access(const ucontext_t *context);

// Calls `function` with the stack pointer at `top`, and wipes the registers that it leaves.
void arch_call_on_stack(void *argument, void (*function)(void *), void *top);

// The raw clone call: the child runs `function` on the stack that ends at `top` and never returns.
long arch_clone(unsigned long flags, void *top, void (*function)(void *), void *argument);

// Where handlers installed by the raw rt_sigaction call return to.
void arch_signal_return(void);

// Opens and closes a function written in assembly, for the two files that implement the above.
#define ASSEMBLY_FUNCTION(name, body)                                                              \
    __asm__(".pushsection .text\n.globl " #name "\n.hidden " #name "\n.type " #name                \
            ", %function\n.balign 16\n" #name ":\n" body ".size " #name ", . - " #name             \
            "\n.popsection\n")

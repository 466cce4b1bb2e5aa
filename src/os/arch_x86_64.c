#include "os/arch.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <errno.h>
#include <string.h>

#include "base/compiler.h"
#include "os/pages.h"

static_assert(offsetof(Registers, pc) == 136, "arch_save_registers stores it there");

// The answer is kept, because cpuid traps in a virtual machine.
static bool has_clzero(void) {
    static enum { UNASKED, ABSENT, PRESENT } answer;
    if (LOAD_RELAXED(answer) == UNASKED) {
        unsigned features = 0;
        __get_cpuid(0x80000008, &(unsigned){}, &features, &(unsigned){}, &(unsigned){});
        STORE_RELAXED(answer, (features & bit_CLZERO) != 0 ? PRESENT : ABSENT);
    }
    return LOAD_RELAXED(answer) == PRESENT;
}

void arch_stream_zeros(void *start, size_t size) {
    const size_t line = 64;
    if (!has_clzero()) {
        arch_stream_words(start, size, 0);
        return;
    }
    for (char *at = start; at < (char *)start + size; at += line) {
        __asm__ volatile("clzero" : : "a"(at) : "memory");
    }
    __asm__ volatile("sfence" ::: "memory");
}

ASSEMBLY_FUNCTION(arch_save_registers, ".cfi_startproc\n"
                                       "mov %rbx, 24(%rdi)\n"
                                       "mov %rbp, 48(%rdi)\n"
                                       "lea 8(%rsp), %rax\n"
                                       "mov %rax, 56(%rdi)\n"
                                       "mov %r12, 96(%rdi)\n"
                                       "mov %r13, 104(%rdi)\n"
                                       "mov %r14, 112(%rdi)\n"
                                       "mov %r15, 120(%rdi)\n"
                                       "mov (%rsp), %rax\n"
                                       "mov %rax, 136(%rdi)\n"
                                       "ret\n"
                                       ".cfi_endproc\n");

ASSEMBLY_FUNCTION(arch_wipe_stack, ".cfi_startproc\n"
                                   ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                                   "pxor %xmm\\n, %xmm\\n\n"
                                   ".endr\n"
                                   "mov %rsp, %rdx\n"
                                   ".cfi_def_cfa_register %rdx\n"
                                   "1: sub $64, %rsp\n"
                                   ".irp offset,-8,8,24,40\n"
                                   "movups %xmm0, \\offset(%rsp)\n"
                                   ".endr\n"
                                   "sub $64, %rsi\n"
                                   "ja 1b\n"
                                   "mov %rdx, %rsp\n"
                                   ".cfi_def_cfa_register %rsp\n"
                                   "jmp arch_wipe_frame\n"
                                   ".cfi_endproc\n");

ASSEMBLY_FUNCTION(arch_wipe_frame, ".cfi_startproc\n"
                                   "mov %rdi, %rax\n"
                                   ".irp name,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n"
                                   "xor %\\name, %\\name\n"
                                   ".endr\n"
                                   "pxor %xmm0, %xmm0\n"
                                   "mov %rcx, -8(%rsp)\n"
                                   ".irp offset,-24,-40,-56,-72,-88\n"
                                   "movups %xmm0, \\offset(%rsp)\n"
                                   ".endr\n"
                                   "ret\n"
                                   ".cfi_endproc\n");

ASSEMBLY_FUNCTION(arch_call_on_stack, ".cfi_startproc\n"
                                      "push %rbp\n"
                                      ".cfi_def_cfa_offset 16\n"
                                      ".cfi_offset %rbp, -16\n"
                                      "mov %rsp, %rbp\n"
                                      ".cfi_def_cfa_register %rbp\n"
                                      "mov %rdx, %rsp\n"
                                      "call *%rsi\n"
                                      "leave\n"
                                      ".cfi_def_cfa %rsp, 8\n"
                                      "mov $64, %esi\n"
                                      "jmp arch_wipe_stack\n"
                                      ".cfi_endproc\n");

// The function and its argument wait on the child's stack, since the call clobbers registers.
ASSEMBLY_FUNCTION(arch_clone, "sub $16, %rsi\n"
                              "mov %rdx, (%rsi)\n"
                              "mov %rcx, 8(%rsi)\n"
                              "mov $56, %eax\n" // clone
                              "syscall\n"
                              "test %rax, %rax\n"
                              "jz 1f\n"
                              "ret\n"
                              "1: pop %rax\n"
                              "pop %rdi\n"
                              "call *%rax\n"
                              "xor %edi, %edi\n"
                              "mov $60, %eax\n" // exit
                              "syscall\n");

// Unwinders, ours included, know a signal frame by exactly these instructions.
ASSEMBLY_FUNCTION(arch_signal_return, "movq $15, %rax\n"
                                      "syscall\n");

void arch_registers_at_signal(const ucontext_t *context, Registers *registers) {
    static const int in_dwarf_order[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++) {
        registers->value[i] = (uintptr_t)context->uc_mcontext.gregs[in_dwarf_order[i]];
    }
    registers->pc = registers->value[REGISTER_RETURN];
}

bool arch_undo_call(ucontext_t *context) {
    greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RSP] % 8 != 0 || !pages_readable((uintptr_t)registers[REG_RSP])) {
        return false;
    }
    registers[REG_RIP] = *(const greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += 8;
    return true;
}

const void *arch_vector_registers(const ucontext_t *context, size_t *size) {
    const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
    *size = state != NULL ? sizeof state->_xmm : 0;
    return state != NULL ? state->_xmm : NULL;
}

bool arch_is_signal_return(uintptr_t pc) {
    static const unsigned char code[] = {0x48, 0xC7, 0xC0, 0x0F, 0, 0, 0, 0x0F, 0x05};
    return pages_readable(pc) && pages_readable(pc + sizeof code - 1) &&
           memcmp((const void *)pc, code, sizeof code) == 0;
}

const ucontext_t *arch_signal_context(uintptr_t sp) {
    return (const ucontext_t *)sp;
}

bool arch_interrupted_system_call(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RAX] == -EINTR;
}

Access arch_faulting_access(const ucontext_t *context) {
    const greg_t write_bit = 2;
    return (context->uc_mcontext.gregs[REG_ERR] & write_bit) != 0 ? ACCESS_WRITE : ACCESS_READ;
}

#endif

#include "os/arch.h"

#if defined(__aarch64__)

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "os/pages.h"

static_assert(offsetof(Registers, pc) == 256, "arch_save_registers stores it there");

ASSEMBLY_FUNCTION(arch_save_registers, ".cfi_startproc\n"
                                       "stp x19, x20, [x0, 152]\n"
                                       "stp x21, x22, [x0, 168]\n"
                                       "stp x23, x24, [x0, 184]\n"
                                       "stp x25, x26, [x0, 200]\n"
                                       "stp x27, x28, [x0, 216]\n"
                                       "stp x29, x30, [x0, 232]\n"
                                       "mov x1, sp\n"
                                       "stp x1, x30, [x0, 248]\n"
                                       "ret\n"
                                       ".cfi_endproc\n");

// v8 to v15 are the caller's.
ASSEMBLY_FUNCTION(arch_wipe_stack,
                  ".cfi_startproc\n"
                  ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                  "movi v\\n\\().2d, 0\n"
                  ".endr\n"
                  "mov x2, sp\n"
                  ".cfi_def_cfa_register 2\n"
                  "1: stp q0, q0, [sp, -32]!\n"
                  "subs x1, x1, 32\n"
                  "b.hi 1b\n"
                  "mov sp, x2\n"
                  ".cfi_def_cfa_register 31\n"
                  "b arch_wipe_frame\n"
                  ".cfi_endproc\n");

ASSEMBLY_FUNCTION(arch_wipe_frame, ".cfi_startproc\n"
                                   ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
                                   "mov x\\n, 0\n"
                                   ".endr\n"
                                   "movi v0.2d, 0\n"
                                   ".irp offset,-32,-64,-96,-128,-160,-192\n"
                                   "stp q0, q0, [sp, \\offset]\n"
                                   ".endr\n"
                                   "ret\n"
                                   ".cfi_endproc\n");

ASSEMBLY_FUNCTION(arch_call_on_stack, ".cfi_startproc\n"
                                      "stp x29, x30, [sp, -16]!\n"
                                      ".cfi_def_cfa_offset 16\n"
                                      ".cfi_offset 29, -16\n"
                                      ".cfi_offset 30, -8\n"
                                      "mov x29, sp\n"
                                      ".cfi_def_cfa_register 29\n"
                                      "mov sp, x2\n"
                                      "blr x1\n"
                                      "mov sp, x29\n"
                                      "ldp x29, x30, [sp], 16\n"
                                      ".cfi_def_cfa 31, 0\n"
                                      ".cfi_restore 29\n"
                                      ".cfi_restore 30\n"
                                      "mov x1, 64\n"
                                      "b arch_wipe_stack\n"
                                      ".cfi_endproc\n");

// The function and its argument wait on the child's stack.
ASSEMBLY_FUNCTION(arch_clone, "stp x2, x3, [x1, -16]!\n"
                              "mov x8, 220\n" // clone
                              "svc 0\n"
                              "cbz x0, 1f\n"
                              "ret\n"
                              "1: ldp x1, x0, [sp], 16\n"
                              "blr x1\n"
                              "mov x0, 0\n"
                              "mov x8, 93\n" // exit
                              "svc 0\n");

// Unwinders, ours included, know a signal frame by exactly these instructions.
ASSEMBLY_FUNCTION(arch_signal_return, "mov x8, 139\n"
                                      "svc 0\n");

void arch_registers_at_signal(const ucontext_t *context, Registers *registers) {
    memcpy(registers->value, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers->value[REGISTER_SP] = context->uc_mcontext.sp;
    registers->pc = context->uc_mcontext.pc;
}

bool arch_undo_call(ucontext_t *context) {
    context->uc_mcontext.pc =
        arch_plain_code_address(context->uc_mcontext.regs[REGISTER_RETURN]) - 4;
    return true;
}

// The kernel follows the general registers with a list of tagged records.
static const void *find_record(const ucontext_t *context, uint32_t magic) {
    const unsigned char *at = context->uc_mcontext.__reserved;
    for (;;) {
        const struct _aarch64_ctx *record = (const struct _aarch64_ctx *)at;
        if (record->magic == magic) {
            return record;
        }
        if (record->size == 0) {
            return NULL;
        }
        at += record->size;
    }
}

const void *arch_vector_registers(const ucontext_t *context, size_t *size) {
    const struct fpsimd_context *state = find_record(context, FPSIMD_MAGIC);
    *size = state != NULL ? sizeof state->vregs : 0;
    return state != NULL ? state->vregs : NULL;
}

bool arch_is_signal_return(uintptr_t pc) {
    static const uint32_t code[] = {0xD2801168, 0xD4000001};
    return pages_readable(pc) && pages_readable(pc + sizeof code - 1) &&
           memcmp((const void *)pc, code, sizeof code) == 0;
}

const ucontext_t *arch_signal_context(uintptr_t sp) {
    return (const ucontext_t *)(sp + sizeof(siginfo_t));
}

bool arch_interrupted_system_call(const ucontext_t *context) {
    return (long)context->uc_mcontext.regs[0] == -EINTR;
}

Access arch_faulting_access(const ucontext_t *context) {
    const uint64_t write_bit = 1U << 6;
    const struct esr_context *syndrome = find_record(context, ESR_MAGIC);
    if (syndrome == NULL) {
        return ACCESS_UNKNOWN;
    }
    return (syndrome->esr & write_bit) != 0 ? ACCESS_WRITE : ACCESS_READ;
}

#endif

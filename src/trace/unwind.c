#include "trace/unwind.h"

void unwinder_start_at_signal(Unwinder *unwinder, StackReader *reader, const ucontext_t *context) {
    *unwinder = (Unwinder){.is_at_signal = true, .reader = reader};
    arch_registers_at_signal(context, &unwinder->registers);
}

static UnwindResult step_through_signal(Unwinder *unwinder) {
    const ucontext_t *context = arch_signal_context(unwinder->registers.value[REGISTER_SP]);
    if (!arch_is_signal_return(unwinder->registers.pc) || !pages_readable((uintptr_t)context)) {
        return UNWIND_LOST;
    }
    unwinder_start_at_signal(unwinder, unwinder->reader, context);
    return UNWIND_STEPPED;
}

static bool restore_register(const Unwinder *unwinder, uintptr_t cfa, unsigned number,
                             uintptr_t *value) {
    const CfiRow *row = &unwinder->cfi.row;
    uintptr_t offset = (uintptr_t)row->saved_offset[number];
    switch (row->saved[number]) {
    case SAVED_NOT:
        *value = unwinder->registers.value[number];
        return true;
    case SAVED_AT_CFA:
        return stack_read(unwinder->reader, cfa + offset, value);
    case SAVED_AT_FP:
        return stack_read(unwinder->reader, unwinder->registers.value[REGISTER_FP] + offset, value);
    default:
        return false;
    }
}

UnwindResult unwinder_step(Unwinder *unwinder) {
    uintptr_t address = unwinder_address(unwinder);
    if (address != unwinder->cfi_address || address == 0) {
        if (!cfi_for_address(address, &unwinder->cfi) || unwinder->cfi.is_signal_frame) {
            return step_through_signal(unwinder);
        }
        unwinder->cfi_address = address;
    }
    const CfiRow *row = &unwinder->cfi.row;
    if (row->saved[REGISTER_RETURN] == SAVED_UNDEFINED) {
        return UNWIND_OUTERMOST;
    }
    uintptr_t cfa = unwinder->registers.value[row->cfa_register] + (uintptr_t)row->cfa_offset;
    Registers caller = {0};
    // Only a frame stopped by a signal can be empty, or have its return address in a register.
    bool is_partial = row->saved[REGISTER_RETURN] == SAVED_NOT;
    if (row->cfa_kind == CFA_UNSUPPORTED || (is_partial && !unwinder->is_at_signal) ||
        (row->cfa_kind == CFA_STORED && !stack_read(unwinder->reader, cfa, &cfa)) ||
        cfa + unwinder->is_at_signal <= unwinder->registers.value[REGISTER_SP] ||
        !restore_register(unwinder, cfa, REGISTER_RETURN, &caller.pc)) {
        return UNWIND_LOST;
    }
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if ((CALLEE_SAVED_REGISTERS >> number & 1) != 0) {
            restore_register(unwinder, cfa, number, &caller.value[number]);
        }
    }
    caller.value[REGISTER_SP] = cfa;
    caller.pc = arch_plain_code_address(caller.pc);
    unwinder->registers = caller;
    unwinder->is_at_signal = false;
    unwinder->function = unwinder->cfi.function;
    return caller.pc != 0 ? UNWIND_STEPPED : UNWIND_OUTERMOST;
}

uintptr_t unwind_to_cfa(StackReader *reader, uintptr_t sp) {
    Unwinder unwinder;
    unwinder_start_here(&unwinder, reader);
    for (bool is_there = false; !is_there;) {
        is_there = unwinder.registers.value[REGISTER_SP] == sp;
        if (unwinder_step(&unwinder) != UNWIND_STEPPED) {
            return 0;
        }
    }
    return unwinder.registers.value[REGISTER_SP];
}

size_t unwind_from_signal(const ucontext_t *context, uintptr_t *addresses,
                          uintptr_t *stack_pointers, size_t depth, bool *is_cut) {
    StackReader reader = {0};
    Unwinder unwinder;
    unwinder_start_at_signal(&unwinder, &reader, context);
    UnwindResult result = UNWIND_STEPPED;
    size_t count = 0;
    for (; result == UNWIND_STEPPED && count < depth; result = unwinder_step(&unwinder)) {
        stack_pointers[count] = unwinder.registers.value[REGISTER_SP];
        addresses[count++] = unwinder_address(&unwinder);
    }
    *is_cut = result != UNWIND_OUTERMOST;
    return count;
}

#include "reporting/crash.h"

#include "options/active.h"
#include "scan/own_frames.h"
#include "trace/cpython_code.h"
#include "trace/cpython_stack.h"
#include "trace/unwind.h"
#include "walls/patterns.h"

#define FIELD_REACH 0x10000 // from a pointer to the field that was used

static uint64_t hash_frame(uint64_t hash, const Snapshot *snapshot, const SnapshotFrame *frame) {
    hash = hash_text(hash, snapshot_text(snapshot, snapshot->modules.rows[frame->module].path));
    for (size_t i = 0; i < frame->symbol_count; i++) {
        const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol + i];
        hash = hash_step(hash_text(hash, snapshot_text(snapshot, symbol->file)), symbol->line);
    }
    return hash_step(hash, frame->offset);
}

// The site needs an id of its own, since a report of several processes merges sites by their ids.
static void add_frame(Snapshot *snapshot, SnapshotSite *site, uint32_t frame) {
    uint32_t *place = frame != 0 ? snapshot_add_stacks(snapshot, 1) : NULL;
    if (place != NULL) {
        *place = frame;
        site->frame_count++;
        site->id = hash_frame(site->id, snapshot, &snapshot->frames.rows[frame]);
    }
}

// The ledger is out of reach here, since the crash may have come while it was locked.
static uint32_t describe_python_frame(Snapshot *snapshot, const CpythonStack *stack,
                                      CpythonStep step) {
    CpythonNames *names =
        cpython_code_is_whole(&stack->cursor, step) && cpython_code_has_begun(step)
            ? arena_take(snapshot->arena, 1, sizeof *names)
            : NULL;
    SnapshotSymbol *symbol = names != NULL ? snapshot_add_symbols(snapshot, 1) : NULL;
    SnapshotFrame *frame = symbol != NULL ? snapshot_add_frames(snapshot, 1) : NULL;
    if (frame == NULL) {
        return 0;
    }
    cpython_code_names(step.code, names);
    *symbol = (SnapshotSymbol){.name = snapshot_save_text(snapshot, names->function),
                               .file = snapshot_save_text(snapshot, names->file),
                               .line = cpython_code_line(step)};
    *frame = (SnapshotFrame){.first_symbol = (uint32_t)(symbol - snapshot->symbols.rows),
                             .symbol_count = 1,
                             .kind = FRAME_PYTHON};
    return (uint32_t)(frame - snapshot->frames.rows);
}

static void add_stack(Snapshot *snapshot, const ucontext_t *context) {
    uintptr_t addresses[DEPTH_LIMIT];
    uintptr_t stack_pointers[DEPTH_LIMIT];
    bool is_cut;
    size_t depth = active_options.depth;
    size_t count = unwind_from_signal(context, addresses, stack_pointers, depth, &is_cut);
    SnapshotSite site = {.first_frame = (uint32_t)snapshot->stacks.count,
                         .call = CALL_FAULT,
                         .mean_lifetime = UNMEASURED};
    CpythonStack python;
    bool has_python =
        cpython_is_present() && count != 0 &&
        cpython_stack_open(&python, (Range){stack_pointers[0], stack_pointers[count - 1]}, true);
    size_t taken = 0;
    while (taken < count && site.frame_count < depth) {
        add_frame(snapshot, &site, own_frames_add(snapshot, addresses[taken++], false));
        for (CpythonStep step;
             has_python && taken < count && site.frame_count < depth &&
             cpython_stack_next(&python, (Range){stack_pointers[taken - 1], stack_pointers[taken]},
                                &step);) {
            add_frame(snapshot, &site, describe_python_frame(snapshot, &python, step));
        }
    }
    site.is_cut = is_cut || taken < count;
    SnapshotSite *row = snapshot_add_sites(snapshot, 1);
    if (row != NULL) {
        *row = site;
        snapshot->process.crash_site = (uint32_t)(row - snapshot->sites.rows);
    }
}

static bool is_bad_access(const siginfo_t *info) {
    return (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) && info->si_code > 0;
}

// A processor may drop the top byte of an address.
static bool is_near(uintptr_t address, Pattern fill) {
    uintptr_t filled = (uintptr_t)fill << 32 | fill;
    return (address - filled + FIELD_REACH) << 8 >> 8 < (uintptr_t)2 * FIELD_REACH;
}

// x86-64 does not give the address of a fault that lies outside the address space.
static bool used_fill(const siginfo_t *info, const ucontext_t *context, Pattern fill) {
    Registers registers;
    arch_registers_at_signal(context, &registers);
    bool is_used = is_near((uintptr_t)info->si_addr, fill) || is_near(registers.pc, fill);
    for (size_t i = 0; info->si_code == SI_KERNEL && i < REGISTER_COUNT; i++) {
        is_used |= is_near(registers.value[i], fill);
    }
    return is_used;
}

// The state just before a call to a bad address.
static ucontext_t at_call;

static bool is_bad_jump(const siginfo_t *info, const ucontext_t *context) {
    Registers registers;
    arch_registers_at_signal(context, &registers);
    return is_bad_access(info) && (context == &at_call || (uintptr_t)info->si_addr == registers.pc);
}

static FaultKind kind_of_fault(const siginfo_t *info, const ucontext_t *context) {
    if (!is_bad_access(info)) {
        return FAULT_NONE;
    }
    if (info->si_code == SI_KERNEL) {
        return FAULT_UNTOLD;
    }
    return is_bad_jump(info, context)                      ? FAULT_JUMP
           : arch_faulting_access(context) == ACCESS_WRITE ? FAULT_WRITE
                                                           : FAULT_READ;
}

const ucontext_t *crash_context(const siginfo_t *info, const ucontext_t *context) {
    if (!is_bad_jump(info, context)) {
        return context;
    }
    at_call.uc_mcontext = context->uc_mcontext;
    return arch_undo_call(&at_call) ? &at_call : context;
}

void crash_describe(Snapshot *snapshot, const siginfo_t *info, const ucontext_t *context) {
    add_stack(snapshot, context);
    snapshot->process.fault.kind = kind_of_fault(info, context);
    if (!is_bad_access(info)) {
        return;
    }
    snapshot->process.fault.address = (uintptr_t)info->si_addr;
    if (used_fill(info, context, PATTERN_FREED)) {
        snapshot_note(snapshot, "the program crashed on 0xDEADBEEF: it used a pointer that it read "
                                "from freed memory. guard=all shows that read");
    } else if (used_fill(info, context, PATTERN_NEW)) {
        snapshot_note(snapshot, "the program crashed on 0xABADFEED: it used a pointer that it read "
                                "from uninitialised memory");
    }
}

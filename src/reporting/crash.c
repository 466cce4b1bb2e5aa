#include "reporting/crash.h"

#include "options/active.h"
#include "scan/own_frames.h"
#include "trace/unwind.h"
#include "walls/patterns.h"

#define FIELD_REACH 0x10000 // from a pointer to the field that was used

static void add_stack(Snapshot *snapshot, const ucontext_t *context) {
    uintptr_t addresses[DEPTH_LIMIT];
    bool is_cut;
    size_t count = unwind_from_signal(context, addresses, active_options.depth, &is_cut);
    SnapshotSite site = {.first_frame = (uint32_t)snapshot->stacks.count,
                         .call = CALL_FAULT,
                         .is_cut = is_cut,
                         .mean_lifetime = UNMEASURED};
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = own_frames_add(snapshot, addresses[i], false);
        uint32_t *place = frame != 0 ? snapshot_add_stacks(snapshot, 1) : NULL;
        if (place != NULL) {
            *place = frame;
            site.frame_count++;
        }
    }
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

const ucontext_t *crash_context(const siginfo_t *info, const ucontext_t *context) {
    static ucontext_t at_call;
    Registers registers;
    arch_registers_at_signal(context, &registers);
    if (!is_bad_access(info) || (uintptr_t)info->si_addr != registers.pc) {
        return context;
    }
    at_call.uc_mcontext = context->uc_mcontext;
    return arch_undo_call(&at_call) ? &at_call : context;
}

void crash_describe(Snapshot *snapshot, const siginfo_t *info, const ucontext_t *context) {
    add_stack(snapshot, context);
    if (!is_bad_access(info)) {
        return;
    }
    if (used_fill(info, context, PATTERN_FREED)) {
        snapshot_note(snapshot, "the program crashed on 0xDEADBEEF: it used a pointer that it read "
                                "from freed memory. guard=all shows that read");
    } else if (used_fill(info, context, PATTERN_NEW)) {
        snapshot_note(snapshot, "the program crashed on 0xABADFEED: it used a pointer that it read "
                                "from uninitialised memory");
    }
}

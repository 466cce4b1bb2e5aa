#include "core/odd_calls.h"

#include "core/accounting.h"
#include "ledger/odd_calls.h"
#include "os/residue.h"

SLOW_PATH static void *note(OddCallRow row, Call call, const Caller *caller) {
    Thread *thread = thread_enter(call);
    if (thread != NULL && is_checking()) {
        row.site = tally_at(stacks_allocation_tally(thread, 0, *caller, STACK_WHOLE))->site;
        ledger_count_odd_call(row);
    }
    thread_leave(thread);
    return NULL;
}

void odd_call_note(Oddity oddity, Call call, size_t size, size_t other, const Caller *caller) {
    if (fast_mode_thread == NULL) {
        WITHOUT_RESIDUE(
            note((OddCallRow){.oddity = oddity, .size = size, .other = other}, call, caller));
    }
}

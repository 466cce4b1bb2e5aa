#include "process/requests.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "os/files.h"
#include "os/interruption.h"
#include "os/process.h"
#include "os/signal_stack.h"
#include "os/system_call.h"
#include "reporting/collector_link.h"
#include "reporting/run.h"
#include "reporting/survey.h"
#include "snapshot/saved_form.h"

static SignalAction displaced;

// This many askers can be served at once. An answer that nobody takes stays until it is displaced.
#define ANSWER_LIMIT 4

typedef struct {
    Viewpoint viewpoint;
    RequestKind kind;
    unsigned number;
} Asking;

static struct {
    KeptFile file;
    unsigned number;
} answers[ANSWER_LIMIT];

// An answer that could not be written is left empty, which spares the asker its wait.
static void leave_answer(const Snapshot *snapshot, unsigned number) {
    static unsigned next;
    char name[32];
    snprintf(name, sizeof name, ANSWER_PREFIX "%u", number);
    int file = (int)SYSTEM_CALL(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    Buffer bytes = {.arena = snapshot->arena};
    snapshot_encode(snapshot, &bytes);
    if (bytes.is_cut || file_write(file, bytes.bytes, bytes.size) != 0) {
        SYSTEM_CALL(SYS_ftruncate, file, 0);
    }
    SYSTEM_CALL(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_WRITE);
    next = (next + 1) % ANSWER_LIMIT;
    kept_file_drop(&answers[next].file);
    kept_file_hold(&answers[next].file, file);
    answers[next].number = number;
    file_close(file);
}

static void release(const Reporter *, void *asking) {
    for (size_t i = 0; i < ANSWER_LIMIT; i++) {
        if (answers[i].number == ((const Asking *)asking)->number) {
            kept_file_drop(&answers[i].file);
        }
    }
}

static void answer(const Reporter *reporter, void *context) {
    const Asking *asking = context;
    Survey survey;
    bool is_taken =
        survey_take(&survey, reporter, asking->kind == REQUEST_LOOK ? SURVEY_COUNTS : SURVEY_LEAKS,
                    SURVEY_TO_SAVE, &asking->viewpoint);
    if (is_taken && asking->kind != REQUEST_LOOK) {
        survey_add_memory_breakdown(&survey);
    }
    heap_pause_end(&survey.pause, RESUME_ALL);
    if (is_taken && asking->kind == REQUEST_SCAN_FOR_COLLECTOR) {
        collector_send_snapshot(EVENT_ANSWER, 0, &survey.snapshot);
    } else if (is_taken) {
        leave_answer(&survey.snapshot, asking->number);
    }
}

// libc's handler cancels the thread, which unwinds from there. It expects the thread's own stack.
static void pass_to_libc(int number, siginfo_t *info, void *context) {
    signals_restore(signal_frame_mask(context) | signal_bit(number));
    signal_forward(&displaced, number, info, context);
}

static void on_request(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_QUEUE) {
        signal_stack_leave(pass_to_libc, &displaced, number, info, context);
        pass_to_libc(number, info, context);
        return;
    }
    int saved_errno = errno;
    if (process_owns_memory()) {
        unsigned value = (unsigned)info->si_value.sival_int;
        Asking asking = {{.context = context}, value % REQUEST_KINDS, value / REQUEST_KINDS};
        reporter_run(asking.kind == REQUEST_RELEASE ? release : answer, &asking);
    }
    interruption_undo(context, info);
    errno = saved_errno;
}

SignalAction requests_ignore(void) {
    SignalAction before;
    if (signal_get_action(SIGNAL_REQUEST, &before) && before.handler == on_request) {
        signal_set_action(SIGNAL_REQUEST, &(SignalAction){.plain_handler = SIG_IGN});
    }
    return before;
}

void requests_heed(const SignalAction *before) {
    if (before->handler == on_request) {
        signal_set_action(SIGNAL_REQUEST, before);
    }
}

void requests_listen(void) {
    SignalAction found;
    if (!run.is_silent && signal_get_action(SIGNAL_REQUEST, &found) &&
        found.handler != on_request) {
        displaced = found;
        signal_catch(SIGNAL_REQUEST, on_request, SA_RESTART | SA_ONSTACK,
                     SIGNAL_MASK_OF_OWN_HANDLER);
    }
}

void requests_stop_listening(void) {
    SignalAction found = requests_ignore();
    if (found.handler == on_request && signal_is_caught(&displaced)) {
        signal_set_action(SIGNAL_REQUEST, &displaced);
    }
}

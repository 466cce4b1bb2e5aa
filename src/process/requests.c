#include "process/requests.h"

#include <errno.h>

#include "os/process.h"
#include "os/signals.h"
#include "reporting/announce.h"
#include "reporting/collector_link.h"
#include "reporting/run.h"
#include "reporting/survey.h"

static SignalAction displaced;

static void answer(const Reporter *reporter, void *viewpoint) {
    Survey survey;
    bool is_taken = survey_take(&survey, reporter, SURVEY_LEAKS, SURVEY_TO_SAVE, viewpoint);
    if (is_taken) {
        survey_add_memory_breakdown(&survey);
    }
    heap_pause_end(&survey.pause, RESUME_ALL);
    if (is_taken) {
        collector_send_snapshot(EVENT_ANSWER, 0, &survey.snapshot);
    }
}

static void on_request(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_QUEUE) {
        signal_forward(&displaced, number, info, context);
        return;
    }
    int saved_errno = errno;
    if (process_owns_memory()) {
        reporter_run(answer, &(Viewpoint){.context = context});
    }
    errno = saved_errno;
}

static SignalAction before_exec;

void requests_ignore(void) {
    if (announce_is_collected() && process_owns_memory() &&
        signal_get_action(SIGNAL_REQUEST, &before_exec)) {
        signal_set_action(SIGNAL_REQUEST, &(SignalAction){.plain_handler = SIG_IGN});
    }
}

void requests_heed(void) {
    if (announce_is_collected() && process_owns_memory()) {
        signal_set_action(SIGNAL_REQUEST, &before_exec);
    }
}

void requests_listen(void) {
    SignalAction found;
    if (announce_is_collected() && !run.is_silent &&
        signal_get_action(SIGNAL_REQUEST, &found) && found.handler != on_request) {
        displaced = found;
        // Not on the alternate stack: libc's handler unwinds the thread from there.
        signal_catch(SIGNAL_REQUEST, on_request, SA_RESTART, 0);
    }
}

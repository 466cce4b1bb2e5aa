#include "process/requests.h"

#include <errno.h>
#include <stdio.h>

#include "options/active.h"
#include "os/signals.h"
#include "reporting/identity.h"
#include "reporting/run.h"
#include "reporting/snapshots.h"

static SignalAction displaced;

static const char *answer_path(const void *info) {
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%d.requested", ((const siginfo_t *)info)->si_value.sival_int);
    return identity_path(suffix);
}

static void on_request(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_QUEUE) {
        signal_forward(&displaced, number, info, context);
        return;
    }
    int saved_errno = errno;
    snapshots_save(&(Viewpoint){.context = context}, true, answer_path, info);
    errno = saved_errno;
}

void requests_listen(void) {
    SignalAction found;
    if (active_options.output[0] != '\0' && !run.is_silent &&
        signal_get_action(SIGNAL_REQUEST, &found) && found.handler != on_request) {
        displaced = found;
        // Not on the alternate stack: libc's handler unwinds the thread from there.
        signal_catch(SIGNAL_REQUEST, on_request, SA_RESTART, 0);
    }
}

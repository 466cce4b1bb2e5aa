#include "cli/records/live.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/records/process.h"
#include "cli/records/recording.h"
#include "cli/records/run_folder.h"
#include "options/values.h"
#include "os/clock.h"
#include "os/signals.h"
#include "snapshot/figures.h"

#define POLL_MICROSECONDS 2000

static const char *require_ledger(Arena *arena, pid_t pid) {
    const char *ledger = process_ledger_path(arena, pid);
    int error = errno;
    if (!process_is_alive(pid)) {
        die("there is no process %d", pid);
    }
    if (ledger == NULL && error != 0) {
        die("cannot look into process %d: %s; only its owner may", pid, strerror(error));
    }
    if (ledger == NULL) {
        die("process %d keeps no ledger: start it with `puddle run`", pid);
    }
    if (access(ledger, R_OK) != 0) {
        die("cannot read %s, the ledger of process %d: %m", ledger, pid);
    }
    return ledger;
}

pid_t live_choose(const char *argument) {
    uint64_t number;
    if (!value_parse_count(span_trim(span_of(argument)), &number) || number == 0 ||
        number > INT_MAX) {
        die("'%s' is not a process id", argument);
    }
    pid_t pid = process_behind_run((pid_t)number);
    Arena arena = {0};
    require_ledger(&arena, pid);
    arena_release(&arena);
    return pid;
}

Snapshot *live_read(Arena *arena, pid_t pid) {
    const char *ledger = process_ledger_path(arena, pid);
    Recording recording = {.arena = arena};
    Contents contents;
    if (ledger == NULL || !contents_open(&contents, arena, ledger)) {
        return NULL;
    }
    bool is_read = recording_read_contents(&recording, ledger, &contents);
    contents_close(&contents);
    return is_read ? recording.processes[0] : NULL;
}

// The signal's default action would kill the process.
static void send_request(pid_t pid, int number) {
    char value[64];
    if (process_status(pid, "State", value, sizeof value) && strchr("Tt", value[0]) != NULL) {
        die("process %d is stopped, so it cannot scan; a plain snapshot still works", pid);
    }
    if (!process_status(pid, "SigCgt", value, sizeof value) ||
        (strtoull(value, NULL, 16) & signal_bit(SIGNAL_REQUEST)) == 0) {
        die("process %d takes no requests for a scan; a plain snapshot still works", pid);
    }
    siginfo_t request = {.si_signo = SIGNAL_REQUEST, .si_code = SI_QUEUE};
    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_value.sival_int = number;
    if (syscall(SYS_rt_sigqueueinfo, pid, SIGNAL_REQUEST, &request) != 0) {
        die("cannot signal process %d: %m", pid);
    }
}

Snapshot *live_scan(Arena *arena, pid_t pid, uint64_t patience) {
    const char *ledger = require_ledger(arena, pid);
    int number = getpid(); // unique among those who ask at the same time
    const char *answer =
        run_file_sibling(arena, ledger, path_format(arena, "%d.requested", number));
    unlink(answer);
    send_request(pid, number);
    uint64_t start = clock_monotonic();
    for (bool is_there = true; access(answer, F_OK) != 0; usleep(POLL_MICROSECONDS)) {
        uint64_t waited = clock_monotonic() - start;
        if (!is_there) {
            die("process %d ended before it answered", pid);
        }
        if (waited > patience) {
            die("process %d did not answer within %s; see --timeout, or take a plain snapshot", pid,
                figure_time(patience).text);
        }
        progress_show("seconds spent waiting for the scan", waited / SECOND, patience / SECOND);
        is_there = process_is_alive(pid) && access(ledger, F_OK) == 0;
    }
    Recording recording = {.arena = arena};
    bool is_read = recording_read(&recording, answer);
    unlink(answer);
    if (!is_read) {
        die("the answer of process %d could not be read", pid);
    }
    return recording.processes[0];
}

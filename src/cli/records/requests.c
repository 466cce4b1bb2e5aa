#include "cli/records/requests.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/records/process.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/interruption.h"
#include "os/signals.h"
#include "os/thread_list.h"
#include "snapshot/figures.h"

#define FIRST_PAUSE (100 * MICROSECOND)
#define LONGEST_PAUSE (50 * MILLISECOND)

// Only a process that catches the signal is sent it, since the default action would kill it.
const char *request_send(pid_t pid, RequestKind kind, unsigned number) {
    char value[64];
    if (kind != REQUEST_RELEASE && process_status(pid, "State", value, sizeof value) &&
        strchr("Tt", value[0]) != NULL) {
        return "is stopped, so it cannot answer";
    }
    if (!process_status(pid, "SigCgt", value, sizeof value) ||
        (strtoull(value, NULL, 16) & signal_bit(SIGNAL_REQUEST)) == 0) {
        return "takes no requests";
    }
    siginfo_t request = {.si_signo = SIGNAL_REQUEST, .si_code = SI_QUEUE};
    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_value.sival_int = (int)(number * REQUEST_KINDS + kind);
    // The kernel offers the signal to the main thread first.
    *interruption_sighting_in(&request) =
        thread_list_call(&(ThreadList){.listed_process = pid}, pid);
    return syscall(SYS_rt_sigqueueinfo, pid, SIGNAL_REQUEST, &request) == 0 ? NULL
                                                                            : "takes no requests";
}

// A descriptor for the process's answer, once that is complete; or -1.
static int open_answer(const char *descriptors, const char *wanted) {
    DIR *entries = opendir(descriptors);
    int answer = -1;
    for (struct dirent *entry;
         answer < 0 && entries != NULL && (entry = readdir(entries)) != NULL;) {
        char target[64] = {};
        readlinkat(dirfd(entries), entry->d_name, target, sizeof target - 1);
        answer = strcmp(target, wanted) == 0
                     ? openat(dirfd(entries), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                     : -1;
        int seals = answer >= 0 ? fcntl(answer, F_GET_SEALS) : 0;
        if (seals < 0 || (seals & F_SEAL_WRITE) == 0) {
            file_close(answer);
            answer = -1;
        }
    }
    if (entries != NULL) {
        closedir(entries);
    }
    return answer;
}

// Returns why there is no snapshot, as "is stopped", or NULL.
static const char *ask(Recording *recording, pid_t pid, RequestKind kind, uint64_t patience) {
    static unsigned count;
    Arena *arena = recording->arena;
    unsigned number = ((unsigned)getpid() << 7 | count++ % 128) % (INT_MAX / REQUEST_KINDS);
    const char *hindrance = request_send(pid, kind, number);
    const char *descriptors = path_format(arena, "/proc/%d/fd", pid);
    const char *wanted = path_format(arena, "/memfd:" ANSWER_PREFIX "%u (deleted)", number);
    uint64_t start = clock_monotonic();
    int answer = -1;
    for (uint64_t pause = FIRST_PAUSE;
         hindrance == NULL && (answer = open_answer(descriptors, wanted)) < 0;
         pause = MIN(pause + pause / 2, LONGEST_PAUSE)) {
        uint64_t waited = clock_monotonic() - start;
        progress_show("seconds spent waiting for an answer", waited / SECOND, patience / SECOND);
        usleep((useconds_t)(pause / MICROSECOND));
        if (!process_is_alive(pid)) {
            hindrance = "ended before it answered";
        } else if (waited > patience) {
            hindrance = path_format(arena, "did not answer within %s; see --timeout",
                                    figure_time(patience).text);
        }
    }
    if (hindrance != NULL) {
        return hindrance;
    }
    request_send(pid, REQUEST_RELEASE, number);
    Contents contents = {};
    bool is_read =
        contents_open(&contents, arena, path_format(arena, "/proc/self/fd/%d", answer)) &&
        contents.size != 0 && recording_read_contents(recording, "the answer", &contents);
    contents_close(&contents);
    close(answer);
    if (is_read) { // in a container it knows itself by another pid
        recording->processes[recording->count - 1]->process.pid = (uint32_t)pid;
    }
    return is_read ? NULL
                   : "could not write its answer, for lack of memory or by a limit on file sizes";
}

static const char *ask_if_preloaded(Recording *recording, pid_t pid, AskFlags flags,
                                    uint64_t patience) {
    switch (process_maps_library(pid)) {
    case LIBRARY_UNKNOWN:
        return "cannot be looked into: only its owner may, or root if it forbids tracing";
    case LIBRARY_ABSENT:
        return "has not loaded Puddle; start it with `puddle run`, or with LD_PRELOAD";
    default:
        return ask(recording, pid, (flags & ASK_SCAN) != 0 ? REQUEST_SCAN : REQUEST_LOOK, patience);
    }
}

static void add_silent_process(Recording *recording, pid_t pid, const char *hindrance) {
    char name[PROGRAM_NAME_LIMIT] = "";
    process_status(pid, "Name", name, sizeof name);
    Snapshot *snapshot = recording_add(recording);
    snapshot->process =
        (SnapshotProcess){.pid = (uint32_t)pid,
                          .program = snapshot_save_text(snapshot, name),
                          .unmeasured_reason = snapshot_save_text(
                              snapshot, path_format(recording->arena, "it %s", hindrance)),
                          .is_descendant = true,
                          .started_at = clock_since_1970()};
}

const char *request_tree(Recording *recording, pid_t root, AskFlags flags, uint64_t patience) {
    const char *hindrance = ask_if_preloaded(recording, root, flags, patience);
    if (hindrance != NULL) {
        return path_format(recording->arena, "process %d %s", root, hindrance);
    }
    DIR *processes = (flags & ASK_ONE_PROCESS) == 0 ? opendir("/proc") : NULL;
    for (struct dirent *entry; processes != NULL && (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid != root && pid != getpid() && process_descends_from(pid, root) &&
            (hindrance = ask_if_preloaded(recording, pid, flags, patience)) != NULL &&
            process_is_alive(pid)) {
            add_silent_process(recording, pid, hindrance);
        }
    }
    if (processes != NULL) {
        closedir(processes);
    }
    return NULL;
}

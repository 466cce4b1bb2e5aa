#include "cli/records/live.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/records/process.h"
#include "cli/records/requests.h"
#include "cli/records/wire.h"
#include "options/values.h"
#include "os/files.h"

// For a collector to send its reply, which may have to wait for another's scan.
#define USUAL_PATIENCE (60 * SECOND)

Reply live_ask(Recording *recording, int connection, RunEvent question, const char **complaint) {
    static Message message;
    Bytes snapshot = {};
    Reply reply = REPLY_REFUSED;
    *complaint = "the run's collector does not answer";
    for (bool is_asked = wire_send(connection, question, "", 0);
         is_asked && wire_receive(connection, &message, 0) == WIRE_MESSAGE;) {
        if (message.event.kind == EVENT_DONE) {
            reply = message.event.detail;
            *complaint = message.event.size == 0
                             ? NULL
                             : path_format(recording->arena, "%.*s", (int)message.event.size,
                                           message.payload);
            break;
        }
        bytes_append(&snapshot, message.payload, message.event.size);
        if (message.event.kind != EVENT_PIECE) {
            recording_read_contents(recording, "a process's record",
                                    &(Contents){.bytes = snapshot.start, .size = snapshot.size});
            bytes_free(&snapshot);
        }
    }
    bytes_free(&snapshot);
    return reply;
}

// Anybody can listen at an abstract name, so only this user's and `owner`'s collectors are asked.
static Reply ask_at(Recording *recording, const RunAddress *place, uid_t owner, RunEvent question,
                    const char **complaint) {
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    wire_set_patience(connection, USUAL_PATIENCE + question.time);
    struct ucred peer;
    Reply reply = REPLY_NOT_IN_RUN;
    if (connect(connection, (const struct sockaddr *)&place->address, place->size) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == geteuid() || (peer.uid == owner && geteuid() == 0))) {
        reply = live_ask(recording, connection, question, complaint);
    }
    close(connection);
    return reply;
}

// The folder's own path may be too long for a socket's.
void live_add_running(Recording *recording, const char *folder) {
    struct stat status;
    int handle = open(folder, O_PATH | O_CLOEXEC);
    if (handle >= 0 && fstat(handle, &status) == 0) {
        RunAddress place =
            run_folder_address(path_format(recording->arena, "/proc/self/fd/%d", handle));
        ask_at(recording, &place, status.st_uid, (RunEvent){.kind = EVENT_ASK_LOOK},
               &(const char *){});
    }
    file_close(handle);
}

LiveTree live_choose(const char *argument) {
    uint64_t number;
    if (!value_parse_count(span_trim(span_of(argument)), &number) || number == 0 ||
        number > INT_MAX) {
        die("'%s' is not a process id", argument);
    }
    if (!process_is_alive((pid_t)number)) {
        die("there is no process %" PRIu64, number);
    }
    return (LiveTree){.pid = (pid_t)number};
}

static uid_t owner_of(const LiveTree *tree) {
    return (uid_t)process_status_number(tree->pid, "Uid");
}

// The kernel lists the abstract names, and each collector knows its own processes. Returns the
// complaint of one that refuses.
static const char *ask_each_collector(Recording *recording, LiveTree *tree, RunEvent question) {
    uid_t owner = owner_of(tree);
    FILE *sockets = fopen("/proc/net/unix", "re");
    Reply reply = REPLY_NOT_IN_RUN;
    const char *complaint = NULL;
    for (char line[512];
         sockets != NULL && reply == REPLY_NOT_IN_RUN && fgets(line, sizeof line, sockets);) {
        const char *name = strstr(line, " @" RUN_ABSTRACT_PREFIX);
        if (name != NULL && strstr(line, " 00010000 ") != NULL) { // it listens
            tree->collector = run_abstract_address(strtoull(strchr(name, '.') + 1, NULL, 16));
            reply = ask_at(recording, &tree->collector, owner, question, &complaint);
        }
    }
    if (sockets != NULL) {
        fclose(sockets);
    }
    if (reply == REPLY_NOT_IN_RUN) {
        tree->collector.size = 0;
    }
    return reply == REPLY_REFUSED ? complaint : NULL;
}

Snapshot *live_look(Arena *arena, LiveTree *tree, AskFlags flags, uint64_t patience) {
    Recording recording = {.arena = arena};
    RunEvent question = {.time = patience,
                         .pid = (uint32_t)tree->pid,
                         .kind = EVENT_ASK_LOOK,
                         .detail = (uint16_t)flags};
    const char *complaint = NULL;
    if (!tree->has_answered) {
        complaint = ask_each_collector(&recording, tree, question);
    } else if (tree->collector.size != 0) {
        ask_at(&recording, &tree->collector, owner_of(tree), question, &complaint);
    }
    if (tree->collector.size == 0) {
        complaint = request_tree(&recording, tree->pid, flags, patience);
    }
    if (!tree->has_answered && (complaint != NULL || recording.count == 0)) {
        die("%s", complaint != NULL ? complaint : "no process there keeps a ledger");
    }
    tree->has_answered = true;
    recording_put_in_order(&recording);
    return recording.count != 0 ? recording_merge(&recording) : NULL;
}

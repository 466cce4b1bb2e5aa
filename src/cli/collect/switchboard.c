#include "cli/collect/switchboard.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "os/clock.h"
#include "os/files.h"

// Anybody can connect, so a connection that does not show the secret is soon closed.
#define SILENCE_LIMIT (30 * SECOND)
#define SPARE_DESCRIPTORS 16
#define SEND_PATIENCE (10 * SECOND)

void switchboard_add(Switchboard *board, int descriptor) {
    board->connections =
        must(reallocarray(board->connections, board->count + 1, sizeof(Connection)));
    board->connections[board->count++] =
        (Connection){.descriptor = descriptor, .opened_at = clock_monotonic()};
}

// A question about another run's process is turned down at once, since the asker tries each run.
static bool take_question(Switchboard *board, Connection *connection, const Message *message) {
    pid_t pid = (pid_t)message->event.pid;
    if (connection->descriptor != board->control &&
        (message->event.kind != EVENT_ASK_LOOK ||
         (message->sender.uid != geteuid() && message->sender.uid != 0))) {
        return false;
    }
    wire_set_patience(connection->descriptor, SEND_PATIENCE);
    connection->question = message->event;
    if (pid == board->command || pid == board->members.first_pid) {
        connection->question.pid =
            (message->event.detail & ASK_ONE_PROCESS) != 0 ? (uint32_t)board->members.first_pid : 0;
    } else if (pid != 0 && members_with_pid(&board->members, pid) == NULL) {
        wire_send(connection->descriptor,
                  (RunEvent){.kind = EVENT_DONE, .detail = REPLY_NOT_IN_RUN}, "", 0);
        return false;
    }
    return true;
}

// False if the connection is to be closed.
static bool read_connection(Switchboard *board, Connection *connection) {
    static Message message;
    WireResult result;
    while ((result = wire_receive(connection->descriptor, &message, MSG_DONTWAIT)) ==
           WIRE_MESSAGE) {
        bool is_question = message.event.kind >= EVENT_ASK_LOOK;
        bool is_welcome = is_question ? take_question(board, connection, &message)
                                      : message.event.secret == board->secret;
        if (is_welcome && !is_question) {
            if (connection->descriptor == board->control) {
                board->members.first_pid = (pid_t)message.event.pid;
            }
            members_take(&board->members, &message);
        }
        file_close(message.file);
        if (!is_welcome) {
            return false;
        }
        connection->has_spoken = true;
    }
    return result == WIRE_NOTHING_YET &&
           (connection->has_spoken || connection->descriptor == board->control ||
            clock_monotonic() - connection->opened_at < SILENCE_LIMIT);
}

// An accept that finds nobody still makes a socket, which takes much longer than this.
static bool has_caller(int listener) {
    return poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0) != 0;
}

// A process's later message may come on a newer connection, so all are accepted before any is read.
// Returns false if some had to be left waiting, for want of descriptors.
static bool read_everything(Switchboard *board) {
    bool has_all = true;
    for (size_t i = 0; i < COUNT_OF(board->listeners); i++) {
        for (int fresh; has_all && has_caller(board->listeners[i]) &&
                        (fresh = accept4(board->listeners[i], NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
            switchboard_add(board, fresh);
            has_all = fresh < getdtablesize() - SPARE_DESCRIPTORS;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < board->count; i++) {
        Connection *connection = &board->connections[i];
        if (read_connection(board, connection)) {
            board->connections[kept++] = *connection;
            continue;
        }
        if (connection->descriptor == board->control) {
            board->control = -1;
            board->members.awaits_first_status = false;
        }
        close(connection->descriptor);
    }
    board->count = kept;
    return has_all;
}

static bool await_activity(const Switchboard *board, uint64_t patience) {
    const Members *members = &board->members;
    struct pollfd *watched =
        must(calloc(COUNT_OF(board->listeners) + board->count + members->count, sizeof *watched));
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(board->listeners); i++) {
        watched[count++] = (struct pollfd){board->listeners[i], POLLIN, 0};
    }
    for (size_t i = 0; i < board->count; i++) {
        watched[count++] = (struct pollfd){board->connections[i].descriptor, POLLIN, 0};
    }
    struct pollfd *of_members = watched + count;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = members->list[i];
        watched[count++] = (struct pollfd){member->has_died ? -1 : member->watch, POLLIN, 0};
    }
    int ready = poll(watched, count, (int)(patience / MILLISECOND));
    for (size_t i = 0; i < members->count; i++) {
        if (of_members[i].revents != 0 || members->list[i]->watch < 0) {
            member_check_life(members->list[i], of_members[i].revents != 0);
        }
    }
    free(watched);
    return ready > 0;
}

// What a process sent before it died is waiting by the time that its death is seen.
bool switchboard_pump(Switchboard *board, uint64_t patience) {
    bool is_active = await_activity(board, board->members.has_newly_dead ? 0 : patience);
    board->members.has_newly_dead = false;
    if (read_everything(board)) {
        members_bury(&board->members);
    }
    return is_active;
}

bool switchboard_expects_child(const Switchboard *board) {
    for (size_t i = 0; i < board->count; i++) {
        if (!board->connections[i].has_spoken &&
            board->connections[i].descriptor != board->control) {
            return true;
        }
    }
    return false;
}

#include "cli/collect/collector.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/collect/replies.h"
#include "os/files.h"

#define TICK (250 * MILLISECOND)

static int ask_for_senders(int descriptor) {
    setsockopt(descriptor, SOL_SOCKET, SO_PASSCRED, &(int){true}, sizeof(int));
    return descriptor_clear_of_streams(descriptor);
}

static int listen_at(RunAddress place) {
    int listener =
        ask_for_senders(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (bind(listener, (const struct sockaddr *)&place.address, place.size) != 0 ||
        listen(listener, INT_MAX) != 0) {
        close(listener);
        return -1;
    }
    return listener;
}

// Whoever is at the other end of a pipe that the command inherited must not wait for the collector.
static void close_all_but(const int *kept, size_t count) {
    int highest = STDERR_FILENO;
    for (size_t i = 0; i < count; i++) {
        highest = MAX(highest, kept[i]);
    }
    for (int descriptor = STDERR_FILENO + 1; descriptor < highest; descriptor++) {
        bool is_kept = false;
        for (size_t i = 0; i < count; i++) {
            is_kept |= kept[i] == descriptor;
        }
        if (!is_kept) {
            close(descriptor);
        }
    }
    syscall(SYS_close_range, highest + 1, ~0U, 0);
    stream_give_up(STDIN_FILENO);
    stream_give_up(STDOUT_FILENO);
}

// A service manager or a terminal signals a whole tree, whose reports must still be received.
static void detach(void) {
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        signal(ignored[i], SIG_IGN);
    }
    setsid();
    prctl(PR_SET_NAME, "puddle-collect");
    static const unsigned limits[] = {RLIMIT_NOFILE, RLIMIT_FSIZE};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        getrlimit(limits[i], &limit);
        setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    progress_disable();
}

// The switchboard may close the connection while a reply waits, so the reply uses a duplicate.
static bool answer_a_question(Switchboard *board) {
    for (size_t i = 0; i < board->count; i++) {
        RunEvent question = board->connections[i].question;
        if (question.kind == EVENT_NONE) {
            continue;
        }
        board->connections[i].question.kind = EVENT_NONE;
        int connection = fcntl(board->connections[i].descriptor, F_DUPFD_CLOEXEC, 0);
        if (question.kind == EVENT_ASK_LOOK) {
            reply_with_look(board, connection, question);
        } else {
            reply_with_conclusion(board, connection, question.detail);
        }
        close(connection);
        return true;
    }
    return false;
}

static bool is_run_over(const Switchboard *board) {
    return board->members.count == 0 && !board->members.awaits_first_status &&
           board->count <= (board->control >= 0);
}

static void serve(Switchboard *board) {
    bool is_alone = false; // `puddle run` has been told that the run goes on without it
    for (bool is_busy = false; !is_run_over(board);) {
        if (!board->members.awaits_first_status && !is_alone) {
            is_alone = true;
            stream_give_up(STDERR_FILENO);
            wire_send(board->control, (RunEvent){.kind = EVENT_NONE}, "", 0);
        }
        bool was_active = switchboard_pump(board, is_busy ? 0 : TICK);
        is_busy = answer_a_question(board) ||
                  (!was_active && archive_work(board->members.archive)) ||
                  board->members.archive->line_length != 0;
        members_checkpoint(&board->members);
    }
    archive_absentees(&board->members);
    while (archive_work(board->members.archive)) {
    }
}

Collector collector_start(const RunTicket *ticket, Archive *archive, int claim) {
    int ends[2];
    claim = descriptor_clear_of_streams(claim);
    archive->log_device = descriptor_clear_of_streams(archive->log_device);
    Switchboard board = {
        .secret = ticket->secret,
        .command = getpid(),
        .listeners = {listen_at(run_abstract_address(ticket->name)),
                      listen_at(run_folder_address(
                          path_format(archive->arena, "/proc/self/fd/%d", claim)))},
        .members = {.archive = archive, .roll.arena = archive->arena, .awaits_first_status = true}};
    if (board.listeners[0] < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        die("cannot make the run's socket: %m");
    }
    int control = descriptor_clear_of_streams(ends[0]);
    board.control = ask_for_senders(ends[1]);
    int kept[] = {board.control, board.listeners[0], board.listeners[1], claim,
                  archive->log_device};

    Collector collector = {fork(), control};
    if (collector.pid < 0) {
        die("cannot start a process: %m");
    }
    if (collector.pid == 0) {
        close_all_but(kept, COUNT_OF(kept));
        detach();
        switchboard_add(&board, board.control);
        serve(&board);
        unlinkat(claim, RUN_SOCKET_NAME, 0);
        _exit(EXIT_SUCCESS);
    }
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        file_close(kept[i]);
    }
    return collector;
}

void collector_leave(Collector collector) {
    RunEvent farewell;
    if (recv(collector.connection, &farewell, sizeof farewell, 0) <= 0) {
        waitpid(collector.pid, NULL, 0);
    }
    close(collector.connection);
}

#include "reporting/collector_link.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/numbers.h"
#include "options/active.h"
#include "os/files.h"
#include "os/patience.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/system_call.h"
#include "reporting/ledger_file.h"
#include "reporting/run.h"
#include "snapshot/saved_form.h"

// The collector may be busy naming a large program's frames.
#define PATIENCE (60 * SECOND)
#define PAUSE (200 * MICROSECOND)

static KeptFile kept;

// Sleeps for a moment, unless that has been done for long enough.
static bool may_wait(uint64_t *waited) {
    futex_wait(&(uint32_t){}, 0, PAUSE);
    return !patience_is_over(*waited += PAUSE, PATIENCE);
}

// Anybody can take an abstract name once the collector has gone.
static bool leads_to_collector(int connection) {
    struct ucred peer = {};
    return SYSTEM_CALL(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer,
                       &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == run.ticket.owner || peer.uid == 0 || peer.uid == SYSTEM_CALL(SYS_geteuid));
}

static bool connect_to(int connection, const RunAddress *place) {
    long result;
    uint64_t waited = 0;
    do {
        result = SYSTEM_CALL(SYS_connect, connection, &place->address, place->size);
    } while (result == -EAGAIN && may_wait(&waited));
    return result == 0;
}

int collector_connect(void) {
    if (!run_has(RUN_HAS_COLLECTOR) || run_has_unknown_filter()) { // which may kill for a socket
        return -1;
    }
    int connection =
        (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    RunAddress abstract = run_abstract_address(run.ticket.name);
    RunAddress in_folder = run_folder_address(active_options.output);
    if (connection >= 0 &&
        (connect_to(connection, &abstract) || connect_to(connection, &in_folder)) &&
        leads_to_collector(connection)) {
        return connection;
    }
    file_close(connection);
    return -1;
}

void collector_keep_connection(void) {
    int connection = kept_file_descriptor(&kept) < 0 ? collector_connect() : -1;
    if (connection >= 0) {
        RunEvent hello = {.secret = run.ticket.secret, .kind = EVENT_NONE};
        file_write_within(connection, &hello, sizeof hello, PATIENCE);
        kept_file_hold(&kept, connection);
        file_close(connection);
        SYSTEM_CALL(SYS_fcntl, kept_file_descriptor(&kept), F_SETFD, 0);
    }
}

bool collector_review_connection(void) {
    static const long needs[] = {SYS_getpeername, SYS_sendmsg, SYS_memfd_create, SYS_ftruncate,
                                 SYS_write};
    int connection = kept_file_descriptor(&kept);
    for (size_t i = 0; connection >= 0 && i < COUNT_OF(needs); i++) {
        if (!sandbox_allows(needs[i], (const long[6]){connection}) &&
            SYSTEM_CALL(SYS_fcntl, connection, F_SETFD, FD_CLOEXEC) != 0 &&
            system_call_allowed(SYS_execve)) {
            kept_file_drop(&kept);
            return false;
        }
    }
    return sandbox_allows(SYS_write, (const long[6]){connection});
}

// Looks for the connection that an earlier program of the run kept.
static int adopt_connection(void) {
    RunAddress wanted = run_abstract_address(run.ticket.name);
    int lowest = kept_file_lowest();
    for (int descriptor = lowest; descriptor < lowest + KEPT_ROOM; descriptor++) {
        struct stat status;
        RunAddress peer = {.size = sizeof peer.address};
        if (file_status(descriptor, &status) && S_ISSOCK(status.st_mode) &&
            SYSTEM_CALL(SYS_getpeername, descriptor, &peer.address, &peer.size) == 0 &&
            memcmp(&peer.address, &wanted.address, wanted.size) == 0) {
            kept = (KeptFile){descriptor, status.st_dev, status.st_ino};
            return descriptor;
        }
    }
    return -1;
}

// A kept connection comes first, so that one process's messages cannot overtake each other.
static int choose_connection(int *fresh) {
    int held = kept_file_descriptor(&kept);
    if (held < 0 && *fresh < 0) {
        *fresh = collector_connect();
    }
    return held >= 0 ? held : *fresh >= 0 ? *fresh : adopt_connection();
}

bool collector_send(int connection, const NamedEvent *named, size_t size) {
    bool is_sent = file_write_within(choose_connection(&connection), named, size, PATIENCE) == 0;
    file_close(connection);
    return is_sent;
}

static bool send_with_file(int connection, const NamedEvent *named, size_t size, int file) {
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)named, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    long result;
    uint64_t waited = 0;
    do {
        result = SYSTEM_CALL(SYS_sendmsg, connection, &message, MSG_NOSIGNAL);
    } while (result == -EAGAIN && may_wait(&waited));
    return result > 0;
}

// A limit on file sizes holds for a file in memory too. The collector then sizes it.
static bool size_ledger(int file) {
    struct rlimit limit = {};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur >= LEDGER_FILE_LIMIT &&
           SYSTEM_CALL(SYS_ftruncate, file, LEDGER_FILE_LIMIT) == 0;
}

bool collector_enrol(int connection, const NamedEvent *named, size_t size, LedgerSharer **share) {
    int chosen = choose_connection(&connection);
    int file = chosen >= 0 && !run_has(RUN_SHARES_NO_LEDGERS)
                   ? (int)SYSTEM_CALL(SYS_memfd_create, "puddle-ledger", MFD_CLOEXEC)
                   : -1;
    bool is_sized = file >= 0 && size_ledger(file);
    bool is_shared = file >= 0 && send_with_file(chosen, named, size, file);
    bool is_sent =
        is_shared || (file != -EMFILE && file_write_within(chosen, named, size, PATIENCE) == 0);
    struct stat status;
    for (uint64_t waited = 0; is_shared && !is_sized && file_status(file, &status) &&
                              status.st_size == 0 && may_wait(&waited);) {
    }
    *share = is_shared ? ledger_file_use_memory(file, is_sized) : NULL;
    file_close(is_shared ? -1 : file);
    file_close(connection);
    return is_sent;
}

bool collector_send_snapshot(EventKind kind, size_t detail, const Snapshot *snapshot) {
    // Each piece's header takes the place of the bytes before it, which have been sent by then.
    Buffer bytes = {.arena = snapshot->arena};
    buffer_repeat(&bytes, 0, sizeof(RunEvent));
    snapshot_encode(snapshot, &bytes);
    int fresh = -1;
    int connection = choose_connection(&fresh);
    bool is_sent = !bytes.is_cut;
    for (size_t at = sizeof(RunEvent); is_sent && at < bytes.size; at += EVENT_PAYLOAD_LIMIT) {
        size_t size = MIN(bytes.size - at, EVENT_PAYLOAD_LIMIT);
        RunEvent event = {.secret = run.ticket.secret,
                          .time = run.started_at,
                          .pid = (uint32_t)process_own_id(),
                          .size = (uint32_t)size,
                          .kind = (uint16_t)(at + size == bytes.size ? kind : EVENT_PIECE),
                          .detail = (uint16_t)detail};
        char *message = memcpy(bytes.bytes + at - sizeof event, &event, sizeof event);
        is_sent = file_write_within(connection, message, sizeof event + size, PATIENCE) == 0;
    }
    file_close(fresh);
    return is_sent;
}

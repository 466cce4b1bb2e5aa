#include "cli/records/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "os/files.h"

void bytes_append(Bytes *bytes, const void *more, size_t size) {
    bytes->start = must(realloc(bytes->start, bytes->size + size + 1));
    memcpy(bytes->start + bytes->size, more, size);
    bytes->size += size;
}

void bytes_free(Bytes *bytes) {
    free(bytes->start);
    *bytes = (Bytes){};
}

static void take_control(Message *message, const struct cmsghdr *part) {
    if (part->cmsg_type == SCM_CREDENTIALS) {
        memcpy(&message->sender, CMSG_DATA(part), sizeof message->sender);
        return;
    }
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
         at += sizeof message->file) {
        file_close(message->file);
        memcpy(&message->file, CMSG_DATA(part) + at, sizeof message->file);
    }
}

WireResult wire_receive(int connection, Message *message, int flags) {
    alignas(
        struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
    struct iovec parts[] = {{&message->event, sizeof message->event},
                            {message->payload, sizeof message->payload}};
    struct msghdr header = {.msg_iov = parts,
                            .msg_iovlen = COUNT_OF(parts),
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    message->sender = (struct ucred){.uid = (uid_t)-1};
    message->file = -1;
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &header, flags | MSG_CMSG_CLOEXEC));
    if (size < 0) {
        return errno == EAGAIN ? WIRE_NOTHING_YET : WIRE_CLOSED;
    }
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part != NULL;
         part = CMSG_NXTHDR(&header, part)) {
        take_control(message, part);
    }
    if ((size_t)size >= sizeof message->event &&
        (size_t)size == sizeof message->event + message->event.size) {
        return WIRE_MESSAGE;
    }
    file_close(message->file);
    return WIRE_CLOSED;
}

bool wire_send(int connection, RunEvent event, const void *payload, size_t size) {
    const char *rest = payload;
    for (EventKind kind = event.kind;; rest += event.size, size -= event.size) {
        event.size = (uint32_t)MIN(size, EVENT_PAYLOAD_LIMIT);
        event.kind = (uint16_t)(event.size == size ? kind : EVENT_PIECE);
        struct iovec parts[] = {{&event, sizeof event}, {(void *)rest, event.size}};
        struct msghdr header = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        bool is_sent = TEMP_FAILURE_RETRY(sendmsg(connection, &header, MSG_NOSIGNAL)) > 0;
        if (!is_sent || event.size == size) {
            return is_sent;
        }
    }
}

void wire_set_patience(int connection, uint64_t nanoseconds) {
    struct timeval limit = {(time_t)(nanoseconds / SECOND),
                            (suseconds_t)(nanoseconds % SECOND / MICROSECOND)};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

#include "os/blocking_call.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/system_call.h"
#include "os/time_limit.h"

// More than libc's frames take on the way to the kernel, and less than a signal's frame, so that a
// call made by a handler is not taken for the one that it interrupted.
#define LIBC_REACH 1024
#define MEMORY_DEVICES 1 // the major number of /dev/zero and /dev/urandom
#define MINOR_BITS 8

typedef struct {
    LibcCall *call;
    CallShape shape;
    uint64_t start; // 0 unless the call is timed
    int saved_errno;
    struct timespec given; // a limit that the call overwrites
} Progress;

static THREAD_LOCAL uintptr_t call_frame;
static THREAD_LOCAL long excused_result;
static bool times_sockets;

void blocking_calls_time_sockets(void) {
    STORE_RELAXED(times_sockets, true);
}

bool blocking_call_is_at(uintptr_t sp) {
    return call_frame - sp < LIBC_REACH;
}

void blocking_call_excuse(long result) {
    excused_result = result;
}

// Returns the call's result, and in `excuse` what a handler of Puddle's saw it return, or 0.
FAST_PATH long attempt(const LibcCall *call, long *excuse) {
    typedef long Function(long, long, long, long, long, long, long);
    Function *function = call->function;
    const long *a = call->arguments;
    uintptr_t outer_frame = call_frame;
    call_frame = (uintptr_t)&outer_frame;
    excused_result = 0;
    long result = call->takes_number ? function(call->number, a[0], a[1], a[2], a[3], a[4], a[5])
                                     : function(a[0], a[1], a[2], a[3], a[4], a[5], 0);
    *excuse = excused_result;
    excused_result = 0;
    call_frame = outer_frame;
    return result;
}

// The limit that the call will overwrite with what is left of it, or NULL.
static void *overwritten_timeout(const LibcCall *call, CallShape shape) {
    const long *timeout = &call->arguments[shape.timeout_argument];
    bool is_overwritten = shape.timeout == TIMEOUT_TIMEVAL ||
                          (shape.timeout == TIMEOUT_SLEEP && timeout[0] == timeout[1]);
    return is_overwritten ? (void *)timeout[0] : NULL;
}

static long go_on_waiting(const Progress *progress) {
    LibcCall *call = progress->call;
    CallShape shape = progress->shape;
    struct timespec *overwritten = overwritten_timeout(call, shape);
    uint64_t deadline = progress->start;
    if (deadline != 0) {
        deadline += overwritten != NULL ? time_limit_from(progress->given)
                                        : time_limit_read(shape, call->arguments);
    }
    LimitRoom room;
    long result;
    long excuse;
    do {
        if (overwritten != NULL && shape.timeout == TIMEOUT_SLEEP) {
            *overwritten = progress->given;
        }
        if (deadline != 0) {
            time_limit_write(shape, call->arguments, time_limit_left(deadline), &room);
        }
        errno = progress->saved_errno;
        result = attempt(call, &excuse);
    } while (excuse == -EINTR);
    return result;
}

static bool get_socket_option(long descriptor, int name, void *value, socklen_t size) {
    return SYSTEM_CALL(SYS_getsockopt, descriptor, SOL_SOCKET, name, value, &size) == 0;
}

// Waits out what is left of a socket's own time limit. False, with errno set, if that ends the
// call.
static bool await_socket(const Progress *progress) {
    const long *arguments = progress->call->arguments;
    uint64_t limit = time_limit_of_socket(progress->shape, arguments);
    if (limit == 0) {
        return true;
    }
    struct pollfd socket = call_shape_socket_event(progress->shape, arguments);
    LibcCall call = {ppoll, .arguments = {(long)&socket, 1}};
    Progress polling = *progress;
    polling.call = &call;
    polling.shape = CALL_SHAPE_OF_PPOLL;
    LimitRoom whole;
    time_limit_write(polling.shape, call.arguments, limit, &whole);
    int ready = (int)go_on_waiting(&polling);
    errno = ready == 0 ? time_limit_socket_error(progress->call->number) : errno;
    return ready > 0;
}

// True if only a signal, an error or the end of the data makes this call return a short count.
static bool moves_everything(const LibcCall *call, CallShape shape) {
    if (shape.timeout != TIMEOUT_TO_RECEIVE) {
        return true;
    }
    int type = 0;
    struct stat status;
    if (shape.waits_for_all) {
        return get_socket_option(call->arguments[0], SO_TYPE, &type, sizeof type) &&
               type == SOCK_STREAM &&
               (shape.payload != PAYLOAD_MESSAGE ||
                ((const struct msghdr *)call->arguments[1])->msg_control == NULL);
    }
    return file_status((int)call->arguments[0], &status) && S_ISCHR(status.st_mode) &&
           status.st_rdev >> MINOR_BITS == MEMORY_DEVICES;
}

// A call for what another has left undone, with room for its changed arguments.
typedef struct {
    LibcCall call;
    struct iovec piece;
    struct msghdr message;
} Remainder;

// Leaves in `message` the pieces after `done` bytes; if that falls inside one, only its rest.
static size_t skip_pieces(Remainder *rest, size_t done) {
    struct msghdr *message = &rest->message;
    for (; message->msg_iovlen != 0 && done >= message->msg_iov->iov_len; message->msg_iovlen--) {
        done -= message->msg_iov++->iov_len;
    }
    if (message->msg_iovlen != 0 && done != 0) {
        rest->piece = (struct iovec){(char *)message->msg_iov->iov_base + done,
                                     message->msg_iov->iov_len - done};
        message->msg_iov = &rest->piece;
        message->msg_iovlen = 1;
    }
    size_t size = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++) {
        size += message->msg_iov[i].iov_len;
    }
    return size;
}

// Changes the remainder's arguments to skip `done` bytes. Returns how many it then asks to move.
static size_t skip_bytes(Remainder *rest, PayloadForm payload, long done) {
    long *arguments = rest->call.arguments;
    switch (payload) {
    case PAYLOAD_BYTES:
        arguments[1] += done;
        return (size_t)(arguments[2] -= done);
    case PAYLOAD_RANDOM:
        arguments[0] += done;
        return (size_t)(arguments[1] -= done);
    case PAYLOAD_FILE:
        return (size_t)(arguments[3] -= done);
    case PAYLOAD_MESSAGE:
        rest->message = *(const struct msghdr *)arguments[1];
        rest->message.msg_control = NULL; // it went with the first byte
        rest->message.msg_controllen = 0;
        arguments[1] = (long)&rest->message;
        return skip_pieces(rest, (size_t)done);
    default:
        rest->message = (struct msghdr){.msg_iov = (struct iovec *)arguments[1],
                                        .msg_iovlen = (unsigned)arguments[2]};
        size_t size = skip_pieces(rest, (size_t)done);
        arguments[1] = (long)rest->message.msg_iov;
        arguments[2] = (long)rest->message.msg_iovlen;
        return size;
    }
}

static long go_on_transferring(Progress *progress, long excuse) {
    // A socket may have got its limit in another process, so that the call was not timed.
    progress->start = progress->start != 0 ? progress->start : clock_monotonic();
    long done = MAX(excuse, 0);
    for (;;) {
        Remainder rest = {.call = *progress->call};
        size_t wanted = done != 0 ? skip_bytes(&rest, progress->shape.payload, done) : SIZE_MAX;
        if (done != 0 && (wanted == 0 || !moves_everything(progress->call, progress->shape))) {
            break;
        }
        errno = progress->saved_errno;
        excuse = 0;
        long result = await_socket(progress) ? attempt(&rest.call, &excuse) : -1;
        if (excuse == -EINTR) {
            continue;
        }
        if (progress->shape.payload == PAYLOAD_NONE || (done == 0 && result < 0)) {
            return result;
        }
        done += MAX(result, 0);
        if (result <= 0 || (excuse != result && (size_t)result != wanted)) {
            break;
        }
    }
    errno = progress->saved_errno;
    return done;
}

SLOW_PATH static long go_on(Progress *progress, long result, long excuse) {
    CallShape shape = progress->shape;
    if (shape.payload != PAYLOAD_NONE || call_shape_is_on_socket(shape)) {
        bool is_cut_short = excuse == -EINTR || (shape.payload != PAYLOAD_NONE && excuse == result);
        return is_cut_short ? go_on_transferring(progress, excuse) : result;
    }
    return excuse == -EINTR ? go_on_waiting(progress) : result;
}

long blocking_call_make(LibcCall *call, CallShape shape) {
    Progress progress = {call, shape, .saved_errno = errno};
    if (call_shape_is_on_socket(shape) ? LOAD_RELAXED(times_sockets)
                                       : call_shape_has_timeout(shape, call->arguments)) {
        progress.start = clock_monotonic();
        const struct timeval *counted_down = overwritten_timeout(call, shape);
        if (counted_down != NULL) {
            progress.given =
                shape.timeout == TIMEOUT_TIMEVAL
                    ? (struct timespec){counted_down->tv_sec, counted_down->tv_usec * 1000}
                    : *(const struct timespec *)counted_down;
        }
    }
    long excuse;
    long result = attempt(call, &excuse);
    result = LIKELY(excuse == 0) ? result : go_on(&progress, result, excuse);
    // A buffer's address that stayed on the stack could hide a leak.
    memset(call->arguments, 0, sizeof call->arguments);
    __asm__ volatile("" : : "m"(call->arguments));
    return result;
}

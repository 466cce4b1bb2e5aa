// The functions that a signal can cut short in spite of SA_RESTART. They go on after Puddle's own.
// Each passes on six whole words, whatever its prototype, and so gives its name only to the linker.
#include <asm/socket.h>
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>

#include "interpose.h"
#include "os/blocking_call.h"

// The registers beyond the function's `count` arguments hold stale words, which could hide a leak.
#define WORD(index, count, word) ((index) < (count) ? (word) : 0)

// `shape` may read `arguments`. A libc that lacks the function has it fail with ENOSYS.
#define BLOCKING(name, count, shape)                                                               \
    EXPORT long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);        \
    long wrap_##name(long a, long b, long c, long d, long e, long f) {                             \
        static void *remembered;                                                                   \
        LibcCall call = {.arguments = {WORD(0, count, a), WORD(1, count, b), WORD(2, count, c),    \
                                       WORD(3, count, d), WORD(4, count, e), WORD(5, count, f)}};  \
        [[maybe_unused]] const long *arguments = call.arguments;                                   \
        call.function = next_definition(&remembered, #name);                                       \
        return call.function != NULL ? blocking_call_make(&call, shape) : (errno = ENOSYS, -1);    \
    }

#define UNTIMED ((CallShape){0})
#define TIMED(form, argument) ((CallShape){TIMEOUT_##form, .timeout_argument = (argument)})
#define AS(name) call_shape_of(SYS_##name, arguments)

BLOCKING(poll, 3, TIMED(MILLISECONDS, 2))
BLOCKING(__poll_chk, 4, TIMED(MILLISECONDS, 2))
BLOCKING(ppoll, 4, TIMED(TIMESPEC, 2))
BLOCKING(__ppoll_chk, 5, TIMED(TIMESPEC, 2))
BLOCKING(select, 5, TIMED(TIMEVAL, 4))
BLOCKING(pselect, 6, TIMED(TIMESPEC, 4))
BLOCKING(epoll_wait, 4, AS(epoll_pwait))
BLOCKING(epoll_pwait, 5, AS(epoll_pwait))
BLOCKING(epoll_pwait2, 5, TIMED(TIMESPEC, 3))
BLOCKING(aio_suspend, 3, TIMED(TIMESPEC, 2))
BLOCKING(aio_suspend64, 3, TIMED(TIMESPEC, 2))

BLOCKING(nanosleep, 2, AS(nanosleep))
BLOCKING(thrd_sleep, 2, AS(nanosleep))
BLOCKING(clock_nanosleep, 4, AS(clock_nanosleep))
BLOCKING(usleep, 1, TIMED(MICROSECONDS, 0))

BLOCKING(pause, 0, UNTIMED)
BLOCKING(sigsuspend, 1, UNTIMED)
BLOCKING(sigwaitinfo, 2, UNTIMED)
BLOCKING(sigtimedwait, 3, AS(rt_sigtimedwait))

BLOCKING(sem_timedwait, 2, UNTIMED)
BLOCKING(sem_clockwait, 3, UNTIMED)
BLOCKING(semop, 3, UNTIMED)
BLOCKING(semtimedop, 4, AS(semtimedop))
BLOCKING(msgrcv, 5, UNTIMED)
BLOCKING(msgsnd, 4, UNTIMED)

BLOCKING(accept, 3, AS(accept))
BLOCKING(accept4, 4, AS(accept4))
BLOCKING(read, 3, AS(read))
BLOCKING(readv, 3, AS(readv))
BLOCKING(recv, 4, AS(recvfrom))
BLOCKING(recvfrom, 6, AS(recvfrom))
BLOCKING(recvmsg, 3, AS(recvmsg))
BLOCKING(recvmmsg, 5, AS(recvmmsg))
BLOCKING(getrandom, 3, AS(getrandom))

BLOCKING(write, 3, AS(write))
BLOCKING(writev, 3, AS(writev))
BLOCKING(send, 4, AS(sendto))
BLOCKING(sendto, 6, AS(sendto))
BLOCKING(sendmsg, 3, AS(sendmsg))
BLOCKING(sendfile, 4, AS(sendfile))
BLOCKING(sendfile64, 4, AS(sendfile))

// The checked forms, of _FORTIFY_SOURCE, are told how much room the buffer has.
// NOLINTBEGIN(bugprone-reserved-identifier)
[[noreturn]] void __chk_fail(void);

static long checked(long size, long room) {
    if ((size_t)size > (size_t)room) {
        __chk_fail();
    }
    return size;
}

EXPORTED(long __read_chk(long file, long bytes, long size, long room)) {
    return wrap_read(file, bytes, checked(size, room), 0, 0, 0);
}

EXPORTED(long __recv_chk(long socket, long bytes, long size, long room, long flags)) {
    return wrap_recv(socket, bytes, checked(size, room), flags, 0, 0);
}

EXPORTED(long __recvfrom_chk(long socket, long bytes, long size, long room, long flags,
                             long address, long address_size)) {
    return wrap_recvfrom(socket, bytes, checked(size, room), flags, address, address_size);
}
// NOLINTEND(bugprone-reserved-identifier)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

// What is left of a sleep is no whole number of seconds. libc's sleep is this call too.
EXPORTED(unsigned sleep(unsigned seconds)) {
    struct timespec left = {.tv_sec = seconds};
    bool is_over = (int)wrap_nanosleep((long)&left, (long)&left, 0, 0, 0, 0) == 0;
    return is_over ? 0 : (unsigned)left.tv_sec;
}

EXPORTED(int setsockopt(int socket, int level, int name, const void *value, unsigned size)) {
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO)) {
        blocking_calls_time_sockets();
    }
    return NEXT(setsockopt)(socket, level, name, value, size);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

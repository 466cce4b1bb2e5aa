// Waits in every way that a signal can cut short, and says how each wait ended.
// Usage: waits CASE [WAY...]
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <time.h>

#include "steps.h"

#define SECONDS 2
#define LIMIT (&(struct timespec){.tv_sec = SECONDS})
#define BYTE_COUNT (1 << 20) // more than a pipe or a socket holds

static unsigned char sent[BYTE_COUNT];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct timespec deadline(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    time.tv_sec += SECONDS;
    return time;
}

static bool fails_with(long result, int error) {
    return result == -1 && errno == error;
}

// Each way returns true if it ended as it would without signals.
static bool in_poll(void) {
    return poll(NULL, 0, SECONDS * 1000) == 0;
}
static bool in_ppoll(void) {
    return ppoll(NULL, 0, LIMIT, NULL) == 0;
}
static bool in_pselect(void) {
    return pselect(0, NULL, NULL, NULL, LIMIT, NULL) == 0;
}
static bool in_sleep(void) {
    return sleep(SECONDS) == 0;
}
static bool in_usleep(void) {
    return usleep(SECONDS * 1000000) == 0;
}
static bool in_nanosleep(void) {
    return nanosleep(LIMIT, NULL) == 0;
}
static bool in_thrd_sleep(void) {
    return thrd_sleep(LIMIT, NULL) == 0;
}

static bool in_nanosleep_in_place(void) {
    struct timespec time = *LIMIT;
    return nanosleep(&time, &time) == 0 && time.tv_sec == SECONDS && time.tv_nsec == 0;
}

static bool in_sleep_until(void) {
    struct timespec end = deadline(CLOCK_MONOTONIC);
    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0;
}

static bool in_select(void) {
    struct timeval time = {.tv_sec = SECONDS};
    return select(0, NULL, NULL, NULL, &time) == 0 && time.tv_sec == 0;
}

static bool in_epoll_wait(void) {
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, SECONDS * 1000) == 0;
}

static bool in_sigtimedwait(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGWINCH);
    return fails_with(sigtimedwait(&awaited, NULL, LIMIT), EAGAIN);
}

static bool in_sem_timedwait(void) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    struct timespec end = deadline(CLOCK_REALTIME);
    return fails_with(sem_timedwait(&semaphore, &end), ETIMEDOUT);
}

static bool in_semtimedop(void) {
    int set = semget(IPC_PRIVATE, 1, 0600);
    bool is_right = fails_with(semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, LIMIT), EAGAIN);
    semctl(set, 0, IPC_RMID);
    return is_right;
}

static bool in_futex(void) {
    return fails_with(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, LIMIT), ETIMEDOUT);
}

static bool in_recv_with_timeout(void) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    struct timeval limit = {.tv_sec = SECONDS};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    return fails_with(recv(ends[0], &(char){0}, 1, 0), EAGAIN);
}

// The other end is a process, which Puddle's signals do not reach. It starts when the time is up.
static int start_peer(bool (*work)(int end), bool is_socket, pid_t *peer) {
    int ends[2];
    assert((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
    if ((*peer = fork()) == 0) {
        _exit(work(ends[0]) ? 0 : 1);
    }
    close(ends[0]);
    return ends[1];
}

static bool read_late(int end) {
    static unsigned char received[BYTE_COUNT];
    sleep(SECONDS);
    size_t size = 0;
    while (size < BYTE_COUNT && poll(&(struct pollfd){end, POLLIN}, 1, 20000) == 1)
        size += (size_t)read(end, received + size, BYTE_COUNT - size);
    return memcmp(received, sent, BYTE_COUNT) == 0;
}

static bool write_half_late(int end) {
    return write(end, sent, 100) == 100 && sleep(SECONDS) == 0 &&
           write(end, sent + 100, 100) == 100;
}

#define PIECES                                                                                     \
    (struct iovec[]) {                                                                             \
        {sent, 10}, {sent + 10, 600000}, {sent + 600010, BYTE_COUNT - 600010}                      \
    }

static bool in_write(void) {
    pid_t peer;
    return write(start_peer(read_late, false, &peer), sent, BYTE_COUNT) == BYTE_COUNT &&
           await_child(peer) == 0;
}

static bool in_writev(void) {
    pid_t peer;
    return writev(start_peer(read_late, false, &peer), PIECES, 3) == BYTE_COUNT &&
           await_child(peer) == 0;
}

static bool in_send(void) {
    pid_t peer;
    return send(start_peer(read_late, true, &peer), sent, BYTE_COUNT, 0) == BYTE_COUNT &&
           await_child(peer) == 0;
}

static bool in_sendmsg(void) {
    pid_t peer;
    struct msghdr message = {.msg_iov = PIECES, .msg_iovlen = 3};
    return sendmsg(start_peer(read_late, true, &peer), &message, 0) == BYTE_COUNT &&
           await_child(peer) == 0;
}

static bool in_recv_of_all(void) {
    pid_t peer;
    unsigned char received[200];
    return recv(start_peer(write_half_late, true, &peer), received, 200, MSG_WAITALL) == 200 &&
           memcmp(received, sent, 200) == 0 && await_child(peer) == 0;
}

static bool write_late(int end) {
    return sleep(SECONDS) == 0 && write(end, "", 1) == 1;
}

// The fifth argument, a signal mask for some calls, is NULL.
static long call_by_instruction(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
    __asm__ volatile("mov %4, %%r10; xor %%r8d, %%r8d; syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(d)
                     : "rcx", "r8", "r10", "r11", "memory");
    return number;
#else
    register long result __asm__("x0") = a;
    __asm__ volatile("mov x1, %2; mov x2, %3; mov x3, %4; mov x4, 0; mov x8, %1; svc 0"
                     : "+&r"(result)
                     : "r"(number), "r"(b), "r"(c), "r"(d)
                     : "x1", "x2", "x3", "x4", "x8", "memory");
    return result;
#endif
}

static bool in_an_instruction(void) {
    pid_t peer;
    struct pollfd file = {start_peer(write_late, true, &peer), POLLIN};
    return call_by_instruction(SYS_ppoll, (long)&file, 1, 0, 0) == 1;
}

static bool in_raw_nanosleep(void) {
    return call_by_instruction(SYS_nanosleep, (long)LIMIT, 0, 0, 0) == 0;
}

static bool in_raw_clock_nanosleep(void) {
    return call_by_instruction(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)LIMIT, 0) == 0;
}

static bool in_raw_futex(void) {
    return call_by_instruction(SYS_futex, (long)&(int){0}, FUTEX_WAIT_PRIVATE, 0, (long)LIMIT) ==
           -ETIMEDOUT;
}

// Its data comes long before its limit.
static bool in_raw_poll(void) {
#ifdef SYS_poll
    pid_t peer;
    struct pollfd file = {start_peer(write_late, true, &peer), POLLIN};
    return call_by_instruction(SYS_poll, (long)&file, 1, 1000000, 0) == 1 &&
           (file.revents & POLLIN) != 0;
#else
    return in_an_instruction();
#endif
}

typedef struct {
    const char *name;
    bool (*wait)(void);
    pthread_t thread;
    bool is_right;
    double duration;
} Way;

#define WAY(name) {#name, in_##name}
static Way ways[] = {WAY(poll),
                     WAY(ppoll),
                     WAY(select),
                     WAY(pselect),
                     WAY(epoll_wait),
                     WAY(sleep),
                     WAY(usleep),
                     WAY(nanosleep),
                     WAY(nanosleep_in_place),
                     WAY(thrd_sleep),
                     WAY(sleep_until),
                     WAY(sigtimedwait),
                     WAY(sem_timedwait),
                     WAY(semtimedop),
                     WAY(futex),
                     WAY(recv_with_timeout),
                     WAY(write),
                     WAY(writev),
                     WAY(send),
                     WAY(sendmsg),
                     WAY(recv_of_all),
                     WAY(an_instruction),
                     WAY(raw_nanosleep),
                     WAY(raw_clock_nanosleep),
                     WAY(raw_futex),
                     WAY(raw_poll)};

static Way *find_way(const char *name) {
    Way *way = ways;
    while (strcmp(way->name, name) != 0)
        way++;
    return way;
}

static int unfinished;

static void *follow(void *argument) {
    Way *way = argument;
    double start = now();
    way->is_right = way->wait();
    way->duration = now() - start;
    __atomic_sub_fetch(&unfinished, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

static void tell(const Way *way) {
    printf("%s %s\n", way->name,
           !way->is_right                   ? "disturbed"
           : way->duration < SECONDS - 0.01 ? "early"
                                            : "whole");
}

static void prepare(void) {
    lose(40);
    for (size_t i = 0; i < BYTE_COUNT; i++)
        sent[i] = (unsigned char)(i % 251);
}

// Disturbs the waits again and again, so that one which started afresh would never end.
static void disturb_threads(void (*disturb)(void)) {
    prepare();
    for (char **name = arguments; *name != NULL; name++) {
        __atomic_add_fetch(&unfinished, 1, __ATOMIC_SEQ_CST);
        find_way(*name)->thread = start_thread(follow, find_way(*name));
    }
    while (__atomic_load_n(&unfinished, __ATOMIC_SEQ_CST) != 0) {
        usleep(300000);
        disturb();
    }
    for (char **name = arguments; *name != NULL; name++)
        tell(find_way(*name));
}

static void raise_the_signal(void) {
    raise(SIGUSR2);
}

static void try_to_exec(void) {
    assert(fails_with(execl("./junk", "junk", NULL), ENOEXEC));
}

static void scan_threads(void) {
    disturb_threads(raise_the_signal);
}

static void refuse_execs(void) {
    disturb_threads(try_to_exec);
}

static void wait_alone(void) {
    prepare();
    say("ready");
    follow(find_way(arguments[0]));
    tell(find_way(arguments[0]));
}

static void *poll_for_ever(void *) {
    poll(NULL, 0, -1);
    _exit(3);
}

static void *sleep_by_instruction(void *) {
    call_by_instruction(SYS_nanosleep, (long)&(struct timespec){.tv_sec = 1000}, 0, 0, 0);
    _exit(3);
}

// The flush at exit blocks until the reader comes.
static void exit_with_slow_output(void) {
    start_thread(poll_for_ever, NULL);
    if (arguments[0] != NULL)
        start_thread(sleep_by_instruction, NULL);
    lose(40);
    usleep(100000);
    setvbuf(stdout, (char *)sent, _IOFBF, BYTE_COUNT);
    for (int i = 0; i < 200000; i++)
        putchar('x');
}

// The only thread that can take the signal is one whose wait has been struck by two scans.
static void terminate_a_resumed_wait(void) {
    start_thread(sleep_by_instruction, NULL);
    lose(40);
    for (int scan = 0; scan < 2; scan++) {
        usleep(100000);
        raise_the_signal();
    }
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ending, NULL);
    kill(getpid(), SIGTERM);
    park(NULL);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int) {
    alarms++;
}

static void *scan_for_ever(void *) {
    sigset_t alarm_signal;
    sigemptyset(&alarm_signal);
    sigaddset(&alarm_signal, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm_signal, NULL);
    for (;;)
        raise_the_signal();
}

// Scans follow so closely that most alarms come while this thread is stopped.
static void keep_own_interruptions(void) {
    int ends[2];
    assert(pipe(ends) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    start_thread(scan_for_ever, NULL);
    for (int round = 0; round < 6; round++) {
        ualarm(200000, 200000);
        int before = alarms;
        assert(fails_with(round % 2 == 0 ? pause() : read(ends[0], &(char){0}, 1), EINTR));
        assert(alarms > before);
    }
    say("interrupted");
    _exit(0);
}

MAIN(CASE(scan_threads), CASE(refuse_execs), CASE(wait_alone), CASE(exit_with_slow_output),
     CASE(terminate_a_resumed_wait), CASE(keep_own_interruptions))

// Waits in every way that a signal can cut short, and says how each wait ended.
// Usage: waits CASE [WAY...]
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netinet/in.h>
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

static int with_limit(int socket, int option, time_t seconds) {
    struct timeval limit = {.tv_sec = seconds};
    assert(setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit) == 0);
    return socket;
}

static int silent_socket(void) {
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    return with_limit(ends[0], SO_RCVTIMEO, SECONDS);
}

// A listener whose queue is full leaves further connections unanswered.
static bool in_connect_with_timeout(void) {
    struct sockaddr_in place = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *address = (struct sockaddr *)&place;
    socklen_t size = sizeof place;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(bind(listener, address, size) == 0 && listen(listener, 0) == 0 &&
           getsockname(listener, address, &size) == 0);
    int result = 0;
    while (result == 0)
        result = connect(with_limit(socket(AF_INET, SOCK_STREAM, 0), SO_SNDTIMEO, SECONDS), address,
                         size);
    return fails_with(result, EINPROGRESS);
}

static bool in_recv_with_timeout(void) {
    return fails_with(recv(silent_socket(), &(char){0}, 1, 0), EAGAIN);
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

// The code does not show which call this is. Like a compiler, it relies on the arguments' registers
// to be the same afterwards.
STEP long call_with(long number, const long given[6]) {
#ifdef __x86_64__
    register long a __asm__("rdi") = given[0], b __asm__("rsi") = given[1],
                    c __asm__("rdx") = given[2], d __asm__("r10") = given[3],
                    e __asm__("r8") = given[4], f __asm__("r9") = given[5];
    __asm__ volatile("nop; syscall"
                     : "+a"(number), "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "rcx", "r11", "memory");
    assert(a == given[0]);
    long result = number;
#else
    register long result __asm__("x0") = given[0], b __asm__("x1") = given[1],
                         c __asm__("x2") = given[2], d __asm__("x3") = given[3],
                         e __asm__("x4") = given[4], f __asm__("x5") = given[5],
                         call __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(result), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     : "r"(call)
                     : "memory");
#endif
    assert(b == given[1] && c == given[2] && d == given[3] && e == given[4] && f == given[5]);
    return result;
}

#define call_by_instruction(number, ...) call_with(number, (const long[6]){__VA_ARGS__})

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

static bool in_raw_epoll_wait(void) {
    return call_by_instruction(SYS_epoll_pwait, epoll_create1(0), (long)&(struct epoll_event){0}, 1,
                               SECONDS * 1000) == 0;
}

static bool in_raw_sigtimedwait(void) {
    uint64_t awaited = 1UL << (SIGWINCH - 1);
    return call_by_instruction(SYS_rt_sigtimedwait, (long)&awaited, 0, (long)LIMIT,
                               sizeof awaited) == -EAGAIN;
}

static bool in_raw_semtimedop(void) {
    int set = semget(IPC_PRIVATE, 1, 0600);
    long result = call_by_instruction(SYS_semtimedop, set, (long)&(struct sembuf){.sem_op = -1}, 1,
                                      (long)LIMIT);
    semctl(set, 0, IPC_RMID);
    return result == -EAGAIN;
}

static long new_requests(void) {
    aio_context_t requests = 0;
    require(syscall(SYS_io_setup, 1, &requests) == 0);
    return (long)requests;
}

static bool in_raw_io_getevents(void) {
    return call_by_instruction(SYS_io_getevents, new_requests(), 1, 1, (long)&(struct io_event){0},
                               (long)LIMIT) == 0;
}

static bool in_raw_recv_with_timeout(void) {
    return call_by_instruction(SYS_recvfrom, silent_socket(), (long)&(char){0}, 1) == -EAGAIN;
}

// Its data comes long before its limit.
static bool in_raw_read_with_timeout(void) {
    pid_t peer;
    char byte = 1;
    int end = with_limit(start_peer(write_late, true, &peer), SO_RCVTIMEO, 1000);
    return call_by_instruction(SYS_read, end, (long)&byte, 1) == 1 && byte == 0;
}

// Older headers lack these.
enum { RING_SETUP = 425, RING_ENTER = 426, GET_EVENTS_WITH_LIMIT = 9, HAS_LIMITS = 1 << 8 };
#define RING_WAIT(limit)                                                                           \
    new_ring(), 0, 1, GET_EVENTS_WITH_LIMIT, (long)(long[]){0, 0, (long)(limit)}, 24L

static long new_ring(void) {
    uint32_t parameters[30] = {0};
    long ring = syscall(RING_SETUP, 1, parameters);
    require(ring >= 0 && (parameters[5] & HAS_LIMITS) != 0);
    return ring;
}

static void set_up_asynchronous_input(void) {
    new_requests();
    new_ring();
}

static bool in_io_uring(void) {
    return fails_with(syscall(RING_ENTER, RING_WAIT(LIMIT)), ETIME);
}

static bool in_raw_io_uring(void) {
    return call_by_instruction(RING_ENTER, RING_WAIT(LIMIT)) == -ETIME;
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
                     WAY(raw_poll),
                     WAY(raw_epoll_wait),
                     WAY(raw_sigtimedwait),
                     WAY(raw_semtimedop),
                     WAY(raw_io_getevents),
                     WAY(raw_recv_with_timeout),
                     WAY(raw_read_with_timeout),
                     WAY(connect_with_timeout),
                     WAY(io_uring),
                     WAY(raw_io_uring)};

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

// A thread that could run a handler cannot finish its wait inside one of Puddle's.
static void scan_threads_with_a_handler(void) {
    signal(SIGALRM, count_alarm);
    scan_threads();
}

static void check_stack_of_handler(int) {
    stack_t alternate;
    assert(syscall(SYS_sigaltstack, NULL, &alternate) == 0 &&
           (alternate.ss_flags & SS_ONSTACK) == 0);
    alarms++;
}

static void *wait_for_the_alarm(void *) {
    char *volatile block = malloc(77);
    assert(call_by_instruction(SYS_epoll_pwait, epoll_create1(0), (long)block, 1, 1000000) ==
           -EINTR);
    assert(alarms > 0);
    free(block);
    return NULL;
}

static void interrupt_a_repeated_call(void) {
    signal(SIGALRM, check_stack_of_handler);
    pthread_t waiter = start_thread(wait_for_the_alarm, NULL);
    for (int scan = 0; scan < 3; scan++) {
        usleep(200000);
        raise_the_signal();
    }
    // An alarm that comes just before the call is made again does not interrupt it.
    while (pthread_tryjoin_np(waiter, NULL) != 0) {
        pthread_kill(waiter, SIGALRM);
        usleep(100000);
    }
    say("interrupted");
}

MAIN(CASE(scan_threads), CASE(set_up_asynchronous_input), CASE(scan_threads_with_a_handler),
     CASE(interrupt_a_repeated_call), CASE(refuse_execs), CASE(wait_alone),
     CASE(exit_with_slow_output), CASE(terminate_a_resumed_wait), CASE(keep_own_interruptions))

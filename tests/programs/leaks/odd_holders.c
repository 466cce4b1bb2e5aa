// Blocks whose only pointer is disguised, or lies where a plain reading of memory would miss it.
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host/steps.h"

static volatile uintptr_t global;

// A node of 64 bytes that holds one of 100.
STEP void *make_pair(void) {
    void **pair = calloc(1, 64);
    pair[0] = malloc(100);
    return pair;
}

STEP int watch_a_pipe(int epoll, void *data) {
    int ends[2];
    assert(pipe(ends) == 0);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = data};
    assert(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
    return ends[0];
}

static void epoll_data(void) {
    int epoll = epoll_create1(0);
    for (int i = 0; i < 200; i++)
        watch_a_pipe(epoll, make_pair());
}

static void epoll_data_of_a_closed_pipe(void) {
    close(watch_a_pipe(epoll_create1(0), make_pair()));
}

static void epoll_data_within_blocks(void) {
    int epoll = epoll_create1(0);
    watch_a_pipe(epoll, (char *)malloc(1000) + 400); // a member of a structure
    watch_a_pipe(epoll, malloc(100000));
    watch_a_pipe(epoll, (char *)malloc(200000) + 400); // an entry of a table
}

static void timer_value(void) {
    require(access("/proc/self/timers", R_OK) == 0);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM, .sigev_value.sival_ptr = make_pair()};
    assert(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &(int){0}) == 0);
}

static void io_uring_request(void) {
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    require(ring >= 0);
    int ends[2];
    assert(pipe(ends) == 0);
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    entry->opcode = IORING_OP_POLL_ADD;
    entry->fd = ends[0];
    entry->poll_events = POLLIN;
    entry->user_data = (uintptr_t)make_pair();
    *(unsigned *)(queue + layout.sq_off.tail) = 1;
    assert(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0L) == 1);
}

STEP void set_signal_stack(void) {
    volatile stack_t stack = {.ss_sp = malloc(65536), .ss_size = 65536};
    assert(sigaltstack((const stack_t *)&stack, NULL) == 0);
    stack.ss_sp = NULL;
}

static pthread_barrier_t ready;

static void *set_signal_stack_and_park(void *unused) {
    set_signal_stack();
    wipe_dead_stack();
    pthread_barrier_wait(&ready);
    return park(unused);
}

static void signal_stacks(void) {
    pthread_barrier_init(&ready, NULL, 2);
    start_thread(set_signal_stack_and_park, NULL);
    set_signal_stack();
    pthread_barrier_wait(&ready);
}

// The argument is the tag.
static void tagged_in_a_global(void) {
    global = (uintptr_t)make_pair() | strtoul(arguments[0], NULL, 16);
}

static void tagged_in_a_block(void) {
    uintptr_t *values = calloc(4, sizeof *values);
    values[2] = (uintptr_t)make_pair() | strtoul(arguments[0], NULL, 16);
    global = (uintptr_t)values;
}

STEP void store_and_drop_page(void **page) {
    page[3] = make_pair();
    assert(madvise(page, 1, MADV_DONTNEED) == 0);
}

static void shared_memory(void) {
    store_and_drop_page(
        mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

static void shared_file(void) {
    int file = open("shared.dat", O_RDWR | O_CREAT, 0600);
    assert(ftruncate(file, 1 << 16) == 0);
    // The mapping goes on past the file's end.
    store_and_drop_page(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    assert(fsync(file) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
}

// As ssh-agent is, with a large reservation. The process's page map is then closed to it.
static void not_dumpable(void) {
    assert(prctl(PR_SET_DUMPABLE, 0) == 0);
    size_t size = (size_t)1 << 30;
    void **words = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(words != MAP_FAILED);
    madvise(words, size, MADV_NOHUGEPAGE);
    words[size / sizeof *words / 2] = make_pair();
    lose(40);
}

STEP FILE *buffer_a_stream(FILE *stream, size_t offset) {
    assert(setvbuf(stream, (char *)malloc(offset + 512) + offset, _IOFBF, 512) == 0);
    return stream;
}

static void buffers_of_used_streams(void) {
    fgetc(buffer_a_stream(fopen("/dev/zero", "r"), 0));
    fgetc(buffer_a_stream(fopen("/dev/zero", "r"), 4));
    fputs("flushed\n", buffer_a_stream(stdout, 0));
}

static void buffer_of_an_unused_stream(void) {
    buffer_a_stream(fopen("/dev/zero", "r"), 0);
}

static void buffer_at_an_abrupt_exit(void) {
    fgetc(buffer_a_stream(fopen("/dev/zero", "r"), 0));
    _exit(0);
}

MAIN(CASE(epoll_data), CASE(epoll_data_of_a_closed_pipe), CASE(epoll_data_within_blocks),
     CASE(timer_value), CASE(io_uring_request), CASE(signal_stacks), CASE(tagged_in_a_global),
     CASE(tagged_in_a_block), CASE(shared_memory), CASE(shared_file), CASE(not_dumpable),
     CASE(buffers_of_used_streams), CASE(buffer_of_an_unused_stream),
     CASE(buffer_at_an_abrupt_exit))

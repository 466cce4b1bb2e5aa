// Forks at the worst moments. Every case passes under glibc; a failure is most likely a hang.
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "allocators.h"
#include "cases.h"

#define FORKS 100

static atomic_int forks_made;

static void await_success(pid_t child) {
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    assert(child > 0 && status == 0);
}

// Enough blocks and sizes to leave any thread cache, and so to take the allocator's locks.
static void allocate_widely(unsigned *seed) {
    void *blocks[200];
    for (size_t i = 0; i < 200; i++)
        assert((blocks[i] = malloc(random_size(seed))));
    for (size_t i = 0; i < 200; i++)
        free(blocks[i]);
}

static void fork_children_that_allocate(void) {
    for (unsigned seed = 0; forks_made < FORKS; forks_made++) {
        pid_t child = fork();
        if (child == 0) {
            allocate_widely(&seed);
            _exit(0);
        }
        await_success(child);
    }
}

static void *allocate_until_done(void *number) {
    for (unsigned seed = (unsigned)(uintptr_t)number; forks_made < FORKS;)
        allocate_widely(&seed);
    return NULL;
}

static void *fork_or_allocate(void *number) {
    if ((uintptr_t)number >= 2)
        return allocate_until_done(number);
    fork_children_that_allocate();
    return NULL;
}

static void among_threads(void) {
    on_threads(4, fork_or_allocate);
}

// getline allocates under its stream's lock, fflush(NULL) wants that lock under the lock of the
// list of streams, and fork takes the list's lock after the allocator's handlers have run.
static void *fork_read_or_flush(void *number) {
    if (!number) {
        fork_children_that_allocate();
    } else if ((uintptr_t)number == 1) {
        while (forks_made < FORKS)
            fflush(NULL);
    } else {
        static char text[200000];
        FILE *stream = fmemopen(text, sizeof text, "r");
        while (forks_made < FORKS) {
            char *line = NULL;
            size_t room = 0;
            rewind(stream);
            assert(getline(&line, &room, stream) == sizeof text);
            free(line);
        }
        fclose(stream);
    }
    return NULL;
}

static void among_streams(void) {
    on_threads(4, fork_read_or_flush);
}

static void allocate_in_handler(void) {
    unsigned seed = 1;
    allocate_widely(&seed);
}

static void with_handlers_that_allocate(void) {
    pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
    among_threads();
}

static pid_t (*fork_call)(void) = fork;

static void set_alarm(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
}

static void fork_on_alarm(int signal_number) {
    (void)signal_number;
    int saved = errno;
    pid_t child = fork_call();
    if (child == 0)
        _exit(0);
    await_success(child);
    if (++forks_made < FORKS)
        set_alarm();
    errno = saved;
}

static void start_alarms(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_on_alarm, .sa_flags = SA_RESTART},
              NULL);
    set_alarm();
}

static void from_a_handler_inside_malloc(void) {
    start_alarms();
    allocate_until_done(NULL);
}

static void from_a_handler_around_fork(void) {
    unsigned seed = 1;
    allocate_widely(&seed);
    start_alarms();
    fork_children_that_allocate();
}

// _Fork runs no handlers. Before glibc 2.34 there is none, and so nothing to go wrong.
static void bare_from_a_handler_among_threads(void) {
    fork_call = dlsym(RTLD_DEFAULT, "_Fork");
    if (!dlsym(dlopen("libc.so.6", RTLD_LAZY), "_Fork")) // Puddle always has one
        exit(77);
    start_alarms();
    on_threads(3, allocate_until_done);
}

int main(int argc, char **argv) {
    (void)argc;
    const Case cases[] = {CASE(among_threads),
                          CASE(among_streams),
                          CASE(with_handlers_that_allocate),
                          CASE(from_a_handler_inside_malloc),
                          CASE(from_a_handler_around_fork),
                          CASE(bare_from_a_handler_among_threads)};
    return RUN_CASE(cases, argv);
}

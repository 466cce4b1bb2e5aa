#include "os/spawn.h"

#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/arch.h"
#include "os/files.h"
#include "os/patience.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/system_call.h"

#define STACK_SIZE (128 * KIB)
#define TIME_LIMIT (60 * SECOND)

// After unshare(CLONE_NEWPID) the next child becomes init, and its exit closes the namespace.
static bool children_share_namespace(void) {
    char own[64];
    char childrens[64];
    if (!file_read_link("/proc/thread-self/ns/pid", own, sizeof own)) {
        return true;
    }
    file_read_link("/proc/thread-self/ns/pid_for_children", childrens, sizeof childrens);
    return strcmp(own, childrens) == 0;
}

// Returns the child's id once it has ended or called exec, or else a negative number. With no exit
// signal the child is invisible to wait() unless it asks for __WALL.
static long start_apart(void (*function)(void *), void *argument, Arena *arena) {
    char *stack = arena_take(arena, STACK_SIZE, 1);
    if (stack == NULL || sandbox_is_active() || !children_share_namespace()) {
        return -1;
    }
    return arch_clone(CLONE_VM | CLONE_VFORK, stack + STACK_SIZE, function, argument);
}

bool spawn_apart(void (*function)(void *), void *argument, Arena *arena) {
    long child = start_apart(function, argument, arena);
    if (child >= 0) {
        SYSTEM_CALL(SYS_wait4, child, NULL, __WALL, NULL);
    }
    return child >= 0;
}

// The caller has SIGCHLD blocked, and no other child.
static void await_filter(long child) {
    SignalSet ended = signal_bit(SIGCHLD);
    for (uint64_t waited = 0; SYSTEM_CALL(SYS_wait4, child, NULL, __WALL | WNOHANG, NULL) == 0;
         waited += PATIENCE_STEP) {
        if (patience_is_over(waited, TIME_LIMIT)) {
            SYSTEM_CALL(SYS_kill, child, SIGKILL);
        }
        SYSTEM_CALL(SYS_rt_sigtimedwait, &ended, NULL, &(struct timespec){.tv_nsec = PATIENCE_STEP},
                    sizeof ended);
    }
}

typedef struct {
    const char *const *arguments;
    const void *input;
    size_t input_size;
    Arena *arena;
    char *output;
    size_t output_size;
} Filter;

static void become_filter(void *argument) {
    const Filter *filter = argument;
    SYSTEM_CALL(SYS_execve, filter->arguments[0], filter->arguments, (const char *[]){NULL});
}

// exec gives a process an exit signal again, so the filter is this go-between's child.
static void run_filter(void *argument) {
    Filter *filter = argument;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        file_close(stream);
        if (SYSTEM_CALL(SYS_memfd_create, "puddle", 0) != stream) {
            return;
        }
    }
    if (SYSTEM_CALL(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) != 0) {
        file_close(STDERR_FILENO + 1); // enough for the loader, should the table be full
    }
    if (file_write(STDIN_FILENO, filter->input, filter->input_size) != 0 ||
        SYSTEM_CALL(SYS_lseek, STDIN_FILENO, 0, SEEK_SET) != 0) {
        return;
    }
    // The program may ignore SIGCHLD, and then none would be sent.
    signal_set_action(SIGCHLD, &(SignalAction){.plain_handler = SIG_DFL});
    long child = start_apart(become_filter, filter, filter->arena);
    if (child >= 0) {
        await_filter(child);
        filter->output = file_read_all(STDOUT_FILENO, filter->arena, &filter->output_size);
    }
}

char *spawn_filter(const char *const arguments[], const void *input, size_t input_size,
                   Arena *arena, size_t *output_size) {
    Filter filter = {arguments, input, input_size, arena, NULL, 0};
    spawn_apart(run_filter, &filter, arena);
    *output_size = filter.output_size;
    return filter.output_size != 0 ? filter.output : NULL;
}

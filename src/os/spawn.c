#include "os/spawn.h"

#include <sched.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/arch.h"
#include "os/files.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/system_call.h"

#define STACK_SIZE (128 * KIB)
#define TIME_LIMIT_SECONDS 60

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

bool spawn_apart(void (*function)(void *), void *argument, Arena *arena) {
    char *stack = arena_take(arena, STACK_SIZE, 1);
    if (stack == NULL || sandbox_is_active() || !children_share_namespace()) {
        return false;
    }
    // With no exit signal the child is invisible to wait() unless it asks for __WALL.
    long child = arch_clone(CLONE_VM | CLONE_VFORK, stack + STACK_SIZE, function, argument);
    if (child < 0) {
        return false;
    }
    SYSTEM_CALL(SYS_wait4, child, NULL, __WALL, NULL);
    return true;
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
    signal_set_action(SIGALRM, &(SignalAction){.plain_handler = SIG_DFL});
    SYSTEM_CALL(SYS_setitimer, ITIMER_REAL,
                (&(struct itimerval){.it_value.tv_sec = TIME_LIMIT_SECONDS}), NULL);
    signals_restore(~signal_bit(SIGALRM));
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
    if (file_write(STDIN_FILENO, filter->input, filter->input_size) == 0 &&
        SYSTEM_CALL(SYS_lseek, STDIN_FILENO, 0, SEEK_SET) == 0 &&
        spawn_apart(become_filter, filter, filter->arena)) {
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

// The ways to start another program.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose.h"
#include "os/system_call.h"
#include "process/launching.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#if !__GLIBC_PREREQ(2, 34)
EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags);
#endif

// Defines next_NAME, which passes a Launch on to libc's NAME.
#define DEFINE_NEXT(name, ...)                                                                     \
    static int next_##name(const Launch *launch) {                                                 \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

DEFINE_NEXT(execv, launch->path, launch->arguments)
DEFINE_NEXT(execve, launch->path, launch->arguments, launch->environment)
DEFINE_NEXT(execvp, launch->path, launch->arguments)
DEFINE_NEXT(execvpe, launch->path, launch->arguments, launch->environment)
DEFINE_NEXT(fexecve, launch->directory, launch->arguments, launch->environment)

// libc has the function from 2.34 on. With an older one, a program that looks for it still finds
// Puddle's, which must then work.
static int next_execveat(const Launch *launch) {
    if (NEXT(execveat) != NULL) {
        return NEXT(execveat)(launch->directory, launch->path, launch->arguments,
                              launch->environment, launch->flags);
    }
    errno = (int)-SYSTEM_CALL(SYS_execveat, launch->directory, launch->path, launch->arguments,
                              launch->environment, launch->flags);
    return -1;
}

static int by_path(const char *path, char *const arguments[], char *const environment[]) {
    return launching_exec(&(Launch){AT_FDCWD, path, FIND_BY_PATH, arguments, environment, 0},
                          next_execve);
}

static int by_name(const char *name, char *const arguments[], char *const environment[]) {
    return launching_exec(&(Launch){AT_FDCWD, name, FIND_BY_NAME, arguments, environment, 0},
                          next_execvpe);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return by_path(path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return launching_exec(&(Launch){AT_FDCWD, path, FIND_BY_PATH, arguments, environ, 0},
                          next_execv);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return by_name(name, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[]) {
    return launching_exec(&(Launch){AT_FDCWD, name, FIND_BY_NAME, arguments, environ, 0},
                          next_execvp);
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    return launching_exec(&(Launch){descriptor, "", FIND_BY_PATH, arguments, environment, 0},
                          next_fexecve);
}

EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    return launching_exec(&(Launch){directory, path, FIND_BY_PATH, arguments, environment, flags},
                          next_execveat);
}

typedef int Exec(const char *program, char *const arguments[], char *const environment[]);

static int with_list(Exec *exec, const char *program, const char *first, va_list rest,
                     bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *word = first; word != NULL; word = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);
    char **arguments = __builtin_alloca(count * sizeof *arguments); // this may be a vfork child
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++) {
        arguments[i] = va_arg(rest, char *);
    }
    return exec(program, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, exec, has_environment)                                              \
    EXPORT int name(const char *program, const char *first, ...) {                                 \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = with_list(exec, program, first, rest, has_environment);                       \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_FORM(execl, by_path, false)
DEFINE_LIST_FORM(execle, by_path, true)
DEFINE_LIST_FORM(execlp, by_name, false)

#define DEFINE_SPAWN(name, lookup)                                                                 \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,       \
                    const posix_spawnattr_t *attributes, char *const arguments[],                  \
                    char *const environment[]) {                                                   \
        Launch launch = {AT_FDCWD, path, lookup, arguments, environment, 0};                       \
        Forecast forecast;                                                                         \
        pid_t unwanted;                                                                            \
        pid = pid != NULL ? pid : &unwanted;                                                       \
        launching_before_spawn(&forecast, &launch);                                                \
        int error = NEXT(name)(pid, path, actions, attributes, arguments, environment);            \
        if (error == 0) {                                                                          \
            launching_after_spawn(&forecast, &launch, *pid);                                       \
        }                                                                                          \
        return error;                                                                              \
    }

DEFINE_SPAWN(posix_spawn, FIND_BY_PATH)
DEFINE_SPAWN(posix_spawnp, FIND_BY_NAME)

EXPORT int system(const char *command) {
    launching_before_shell();
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
    launching_before_shell();
    return NEXT(popen)(command, mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// exec ends this image, so it reports first; but not for a program that is plainly not there, as a
// shell may try many.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose.h"
#include "os/process.h"
#include "os/system_call.h"
#include "process/ending.h"
#include "reporting/run.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define DEFAULT_SEARCH "/bin:/usr/bin"

#if !__GLIBC_PREREQ(2, 34)
EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags);
#endif

static bool may_run(int directory, const char *path) {
    struct stat status = {0};
    long result = SYSTEM_CALL(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH);
    return result == -EPERM ||
           (result == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0);
}

SLOW_PATH static bool may_be_found(const char *name) {
    if (strchr(name, '/') != NULL) {
        return may_run(AT_FDCWD, name);
    }
    const char *search = process_variable("PATH");
    size_t name_size = strlen(name) + 1;
    for (const char *item = search != NULL ? search : DEFAULT_SEARCH;; item++) {
        char path[PATH_MAX];
        size_t length = strcspn(item, ":");
        if (length + 1 + name_size <= sizeof path) {
            memcpy(path, item, length);
            path[length] = '/';
            memcpy(path + length + 1, name, name_size);
            if (may_run(AT_FDCWD, length != 0 ? path : name)) {
                return true;
            }
        }
        item += length;
        if (*item == '\0') {
            return false;
        }
    }
}

static int carry_on(bool has_reported, int result) {
    int error = errno;
    if (has_reported) {
        ending_take_back();
    }
    errno = error;
    return result;
}

#define REPORT_AND(exec, is_likely_to_work)                                                        \
    __extension__({                                                                                \
        bool has_reported = process_owns_memory() && (is_likely_to_work) && ending_by_exec();      \
        carry_on(has_reported, exec);                                                              \
    })

static int by_path(const char *path, char *const arguments[], char *const environment[]) {
    return REPORT_AND(NEXT(execve)(path, arguments, environment), may_run(AT_FDCWD, path));
}

static int by_name(const char *name, char *const arguments[], char *const environment[]) {
    return REPORT_AND(NEXT(execvpe)(name, arguments, environment), may_be_found(name));
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return by_path(path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return REPORT_AND(NEXT(execv)(path, arguments), may_run(AT_FDCWD, path));
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return by_name(name, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[]) {
    return REPORT_AND(NEXT(execvp)(name, arguments), may_be_found(name));
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    return REPORT_AND(NEXT(fexecve)(descriptor, arguments, environment), may_run(descriptor, ""));
}

EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    if (NEXT(execveat) == NULL) {
        errno = ENOSYS;
        return -1;
    }
    return REPORT_AND(NEXT(execveat)(directory, path, arguments, environment, flags),
                      may_run(directory, path));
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

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

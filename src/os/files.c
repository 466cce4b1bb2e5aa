#include "os/files.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <termios.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/lock.h"
#include "os/patience.h"
#include "os/signals.h"
#include "os/system_call.h"

#define PRIVATE_MODE 0600
#define READER_PATIENCE (20 * SECOND)
#define NAP (2 * MILLISECOND)

// Kept descriptors go just below this, or below the limit: clear of the numbers that programs
// choose, without making the kernel grow the table much.
#define KEPT_CEILING 1024

int file_open(const char *path, int flags) {
    return (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, PRIVATE_MODE);
}

void file_close(int descriptor) {
    if (descriptor >= 0) {
        SYSTEM_CALL(SYS_close, descriptor);
    }
}

bool file_status(int descriptor, struct stat *status) {
    *status = (struct stat){0};
    return SYSTEM_CALL(SYS_fstat, descriptor, status) == 0;
}

bool file_is_terminal(int descriptor) {
    struct termios settings;
    return SYSTEM_CALL(SYS_ioctl, descriptor, TCGETS, &settings) == 0;
}

void file_remove(const char *path) {
    SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, path, 0);
}

// Waits for a pipe, socket or terminal to take more. False if its reader does not come in time.
static bool await_room(int descriptor, uint64_t patience) {
    // A reader that has let one write down is not waited for again until it has read.
    static bool has_stalled;
    for (uint64_t waited = 0;; waited += PATIENCE_STEP) {
        struct timespec step = {.tv_nsec = LOAD_RELAXED(has_stalled) ? 0 : PATIENCE_STEP};
        if (SYSTEM_CALL(SYS_ppoll, (&(struct pollfd){descriptor, POLLOUT, 0}), 1, &step) != 0) {
            STORE_RELAXED(has_stalled, false);
            return true;
        }
        if (LOAD_RELAXED(has_stalled) || patience_is_over(waited, patience)) {
            STORE_RELAXED(has_stalled, true);
            return false;
        }
    }
}

// The descriptor's own mode is the program's, and must stay as it is.
static long write_to_reader(int descriptor, mode_t mode, const char *bytes, size_t size) {
    const long at_position = -1;
    long written = SYSTEM_CALL(SYS_pwritev2, descriptor, (&(struct iovec){(void *)bytes, size}), 1,
                               at_position, at_position, RWF_NOWAIT);
    if (written != -EOPNOTSUPP && written != -ENOSYS && written != -EPERM) {
        return written;
    }
    // A file with any room takes PIPE_BUF bytes without waiting. A socket's message stays whole.
    return SYSTEM_CALL(SYS_write, descriptor, bytes, S_ISSOCK(mode) ? size : MIN(size, PIPE_BUF));
}

int file_write(int descriptor, const void *bytes, size_t size) {
    return file_write_within(descriptor, bytes, size, READER_PATIENCE);
}

int file_write_within(int descriptor, const void *bytes, size_t size, uint64_t patience) {
    SignalSet before = signals_block_all();
    struct stat status;
    bool has_reader = file_status(descriptor, &status) && !S_ISREG(status.st_mode);
    const char *next = bytes;
    long written = 0;
    for (uint64_t napped = 0; size > 0; next += written, size -= (size_t)written) {
        written = !has_reader ? SYSTEM_CALL(SYS_write, descriptor, next, size)
                  : await_room(descriptor, patience)
                      ? write_to_reader(descriptor, status.st_mode, next, size)
                      : -ETIMEDOUT;
        napped = written == -EAGAIN ? napped + NAP : 0;
        if (written == -EAGAIN && !patience_is_over(napped, patience)) {
            futex_wait(&(uint32_t){0}, 0, NAP); // a sandbox may forbid any better way to wait
            written = 0;
        } else if (written <= 0) {
            break;
        }
    }
    if (written == -EPIPE || written == -EFBIG) {
        signal_discard_pending(written == -EPIPE ? SIGPIPE : SIGXFSZ);
    }
    signals_restore(before);
    return size == 0 ? 0 : written < 0 ? (int)written : -EIO;
}

char *file_read_all(int descriptor, Arena *arena, size_t *size) {
    SYSTEM_CALL(SYS_lseek, descriptor, 0, SEEK_SET);
    char *bytes = NULL;
    size_t capacity = 0;
    for (*size = 0;;) {
        bytes = arena_grow(arena, bytes, &capacity, MAX(*size + KIB, 16 * KIB), 1);
        if (bytes == NULL) {
            return NULL;
        }
        long count = SYSTEM_CALL(SYS_read, descriptor, bytes + *size, capacity - *size - 1);
        if (count <= 0) {
            return count == 0 ? bytes : NULL;
        }
        *size += (size_t)count;
    }
}

static bool terminate(char *buffer, long length) {
    buffer[MAX(length, 0)] = '\0';
    return length > 0;
}

bool file_read_start(const char *path, char *buffer, size_t capacity) {
    int descriptor = file_open(path, O_RDONLY);
    long length = descriptor < 0 ? 0 : SYSTEM_CALL(SYS_read, descriptor, buffer, capacity - 1);
    file_close(descriptor);
    return terminate(buffer, length);
}

bool file_read_link(const char *path, char *buffer, size_t capacity) {
    return terminate(buffer, SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, buffer, capacity - 1));
}

bool file_current_directory(char *buffer, size_t capacity) {
    buffer[0] = '\0';
    return SYSTEM_CALL(SYS_getcwd, buffer, capacity) > 0 && buffer[0] == '/';
}

int file_replace(const char *path, const void *bytes, size_t size) {
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.%d.part", path, (int)SYSTEM_CALL(SYS_getpid)) >=
        PATH_MAX) {
        return -ENAMETOOLONG;
    }
    file_remove(temporary);
    int descriptor = file_open(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (descriptor < 0) {
        return descriptor;
    }
    int result = file_write(descriptor, bytes, size);
    file_close(descriptor);
    if (result == 0) {
        result = (int)SYSTEM_CALL(SYS_renameat, AT_FDCWD, temporary, AT_FDCWD, path);
    }
    if (result != 0) {
        file_remove(temporary);
    }
    return result;
}

bool file_join_path(char *buffer, size_t capacity, const char *directory, const char *name) {
    size_t prefix = name[0] == '/' ? 0 : strlen(directory);
    size_t separator = prefix != 0 && directory[prefix - 1] != '/';
    size_t size = strlen(name) + 1;
    if (prefix + separator + size > capacity) {
        return false;
    }
    // NOLINTNEXTLINE(bugprone-not-null-terminated-result): the name brings the NUL
    memmove(buffer, directory, prefix); // `directory` may be `buffer`
    buffer[prefix] = '/';
    memcpy(buffer + prefix + separator, name, size);
    return true;
}

const char *error_name(int error) {
    switch (error) {
    case ENOENT:
    case ENOTDIR:
        return "no such file or directory";
    case EACCES:
    case EPERM:
    case EROFS:
        return "not permitted";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "no room";
    case EEXIST:
    case EISDIR:
    case ELOOP:
        return "something else is there";
    case ETIMEDOUT:
        return "nobody reads it";
    case EBADF:
        return "it was closed";
    default:
        return "the system refused";
    }
}

int kept_file_lowest(void) {
    struct rlimit limit = {KEPT_CEILING, KEPT_CEILING};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return MAX((int)MIN(limit.rlim_cur, KEPT_CEILING) - KEPT_ROOM, 3);
}

void kept_file_hold(KeptFile *kept, int descriptor) {
    struct stat status;
    if (kept_file_descriptor(kept) >= 0 || !file_status(descriptor, &status)) {
        return;
    }
    long copy = SYSTEM_CALL(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, kept_file_lowest());
    if (copy < 0) {
        copy = SYSTEM_CALL(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, 3);
    }
    *kept = (KeptFile){(int)MAX(copy, 0), status.st_dev, status.st_ino};
}

bool kept_file_is(const KeptFile *kept, int descriptor) {
    struct stat status;
    return file_status(descriptor, &status) && status.st_dev == kept->device &&
           status.st_ino == kept->inode;
}

int kept_file_descriptor(const KeptFile *kept) {
    if (kept->descriptor == 0) {
        return -1;
    }
    // A sandbox that forbids the check leaves the choice between trust and no report at all.
    bool can_check = system_call_allowed(SYS_fstat);
    return !can_check || kept_file_is(kept, kept->descriptor) ? kept->descriptor : -1;
}

void kept_file_drop(KeptFile *kept) {
    file_close(kept_file_descriptor(kept));
    *kept = (KeptFile){0};
}

bool file_descriptors_left(void) {
    int first = file_open("/", O_PATH);
    int second = file_open("/", O_PATH);
    file_close(first);
    file_close(second);
    return second != -EMFILE;
}

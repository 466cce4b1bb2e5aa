#include "reporting/log_file.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"
#include "options/active.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system_call.h"
#include "reporting/run.h"
#include "reporting/run_files.h"
#include "text/log_entry.h"

#define PRIVATE_MODE 0600

static bool is_stderr;
static bool is_chosen; // the user named it, so it may be a link or a device
static char path[PATH_MAX];
static char fallback_path[PATH_MAX];
static const char *location;
static KeptFile kept;
static KeptFile first_stderr; // only its identity
static char terminal_path[64];

static void name_default(char buffer[PATH_MAX], const char *directory, const char *program,
                         int pid) {
    char name[PROGRAM_NAME_LIMIT + 32];
    snprintf(name, sizeof name, "puddle.%s.%d.log", program, pid);
    if (!file_join_path(buffer, PATH_MAX, directory, name)) {
        buffer[0] = '\0';
    }
}

static void name_log(void) {
    if (is_chosen) {
        // The fallback's buffer is not in use yet.
        if (!log_name_expand(fallback_path, PATH_MAX, active_options.log,
                             (uint32_t)process_own_id()) ||
            // NOLINTNEXTLINE(readability-suspicious-call-argument): `path` is the result
            !run_path(path, fallback_path)) {
            path[0] = '\0';
        }
    } else if (active_options.output[0] == '\0') {
        name_default(path, run.ticket.directory, run.ticket.first_program, run.ticket.first_pid);
    } else if (!run_path(path, active_options.output) ||
               !file_join_path(path, sizeof path, path, "puddle.log")) {
        path[0] = '\0';
    }
}

// A name that we made up must be a plain file of our own, not something planted there.
static int open_log(const char *name, bool is_users_choice, int flags) {
    int descriptor = file_open(name, O_WRONLY | O_APPEND | O_NONBLOCK | flags |
                                         (is_users_choice ? 0 : O_NOFOLLOW));
    struct stat status;
    if (descriptor < 0 || !file_status(descriptor, &status)) {
        return descriptor;
    }
    bool is_own = S_ISREG(status.st_mode) && status.st_uid == (uid_t)SYSTEM_CALL(SYS_geteuid);
    if (!is_users_choice && (!is_own || status.st_nlink != 1)) {
        file_close(descriptor);
        return -EEXIST;
    }
    if (is_own && (status.st_mode & 0777) != PRIVATE_MODE) {
        SYSTEM_CALL(SYS_fchmod, descriptor, PRIVATE_MODE);
    }
    return descriptor;
}

static void start_afresh(void) {
    int descriptor = open_log(path, is_chosen, is_chosen ? O_CREAT : 0);
    if (descriptor >= 0 && SYSTEM_CALL(SYS_ftruncate, descriptor, 0) == 0 && is_chosen) {
        file_write(descriptor, LOG_PREFACE, strlen(LOG_PREFACE));
    }
    file_close(descriptor);
}

static void remember_stderr(void) {
    struct stat status;
    if (file_status(STDERR_FILENO, &status)) {
        first_stderr = (KeptFile){.device = status.st_dev, .inode = status.st_ino};
    }
    if (run.is_first && run_has(RUN_HAS_TERMINAL)) {
        file_read_link("/proc/self/fd/2", terminal_path, sizeof terminal_path);
    }
}

void log_start(void) {
    is_chosen = active_options.log[0] != '\0';
    is_stderr = log_name_is_stderr(active_options.log);
    remember_stderr();
    if (is_stderr) {
        // Many programs close stderr on their way out.
        kept_file_hold(&kept, run.is_silent && !run.is_first ? -1 : STDERR_FILENO);
        return;
    }
    name_log();
    location = path;
    if (run.is_first_image) {
        start_afresh();
    }
}

// Where the last write to a file ended, so that it can be withdrawn.
static struct {
    KeptFile file; // only its identity
    long end;
    size_t size;
} last_write;

static int write_and_remember(int descriptor, const char *text, size_t size) {
    int result = file_write(descriptor, text, size);
    struct stat status;
    file_status(descriptor, &status);
    last_write.file = (KeptFile){.device = status.st_dev, .inode = status.st_ino};
    last_write.end = SYSTEM_CALL(SYS_lseek, descriptor, 0, SEEK_CUR);
    last_write.size = result == 0 ? size : 0;
    return result;
}

static int append(const char *name, bool is_users_choice, const char *text, size_t size) {
    int descriptor = open_log(name, is_users_choice, O_CREAT);
    int result = descriptor >= 0 ? write_and_remember(descriptor, text, size) : descriptor;
    struct stat status;
    if (result != 0 && !is_users_choice && file_status(descriptor, &status) &&
        status.st_size == 0) {
        file_remove(name); // or each attempt would leave an empty file
    }
    file_close(descriptor);
    return result;
}

static bool append_elsewhere(int cause, const char *text, size_t size) {
    static bool is_explained;
    const char *directories[] = {run_temporary_directory(), "/tmp", "/var/tmp", "/dev/shm"};
    // Each folder is tried with the run's log name, and then with this process's own, since another
    // user's process may have taken the first.
    for (size_t attempt = 0; attempt < 2 * COUNT_OF(directories); attempt++) {
        bool is_shared = attempt % 2 == 0;
        name_default(fallback_path, directories[attempt / 2],
                     is_shared ? run.ticket.first_program : run.program,
                     is_shared ? run.ticket.first_pid : process_own_id());
        char excuse[96];
        int length =
            snprintf(excuse, sizeof excuse,
                     "The log could not be written in its usual place: %s.\n", error_name(-cause));
        if ((is_explained || append(fallback_path, false, excuse, (size_t)length) == 0) &&
            append(fallback_path, false, text, size) == 0) {
            is_explained = true;
            return true;
        }
    }
    return false;
}

void log_write(const char *text, size_t size) {
    int descriptor = kept_file_descriptor(&kept);
    if (descriptor < 0 && is_stderr && kept_file_is(&kept, STDERR_FILENO)) {
        descriptor = STDERR_FILENO;
    }
    int result = descriptor >= 0 ? write_and_remember(descriptor, text, size)
                 : is_stderr     ? -EBADF
                                 : append(path, is_chosen, text, size);
    if (result == 0) {
        location = is_stderr ? "stderr" : path;
    } else {
        location = result != -EPIPE && append_elsewhere(result, text, size) ? fallback_path : NULL;
    }
}

// The first process may take the spool away at any moment, or may have died without doing so.
void log_write_later(const char *text, size_t size) {
    int spool = kept.descriptor == 0 && SYSTEM_CALL(SYS_kill, run.ticket.first_pid, 0) != -ESRCH
                    ? run_file_open(RUN_FILE_SPOOL)
                    : -1;
    struct stat status;
    if (spool < 0 || write_and_remember(spool, text, size) != 0 || !file_status(spool, &status) ||
        status.st_nlink == 0) {
        log_write(text, size);
    }
    run_file_close(spool);
}

void log_end_spool(Arena *arena) {
    if (!run_files_may_exist()) {
        return;
    }
    int spool = run_file_open(RUN_FILE_SPOOL);
    run_file_remove(RUN_FILE_SPOOL);
    size_t size;
    const char *text = spool >= 0 ? file_read_all(spool, arena, &size) : NULL;
    run_file_close(spool);
    if (text != NULL && size != 0) {
        log_write(text, size);
    }
}

// Others may have appended since, so the text is overwritten where it stands.
static bool overwrite_last(int descriptor, const char *notice, Arena *arena) {
    size_t size = last_write.size;
    char *blank = kept_file_is(&last_write.file, descriptor) && size > strlen(notice)
                      ? arena_take(arena, size, 1)
                      : NULL;
    bool is_done = blank != NULL && SYSTEM_CALL(SYS_fcntl, descriptor, F_SETFL, 0) == 0 &&
                   SYSTEM_CALL(SYS_lseek, descriptor, last_write.end - (long)size, SEEK_SET) >= 0;
    if (is_done) {
        memset(blank, ' ', size);
        memcpy(blank, notice, strlen(notice) - 1);
        blank[size - 1] = '\n';
        is_done = file_write(descriptor, blank, size) == 0;
    }
    file_close(descriptor);
    return is_done;
}

void log_withdraw(Arena *arena) {
    char notice[96];
    snprintf(notice, sizeof notice, "The exec of pid %d failed, so its report was withdrawn.\n",
             process_own_id());
    if (last_write.size != 0 && !overwrite_last(run_file_open(RUN_FILE_SPOOL), notice, arena) &&
        (is_stderr || location == NULL ||
         !overwrite_last(open_log(location, is_chosen, 0), notice, arena))) {
        log_write(notice, strlen(notice));
    }
    last_write.size = 0;
}

const char *log_location(void) {
    return location;
}

const char *log_directory(void) {
    static char directory[PATH_MAX];
    const char *slash = strrchr(path, '/');
    if (slash == NULL || strncmp(path, "/dev/", strlen("/dev/")) == 0) {
        return run.ticket.directory;
    }
    snprintf(directory, sizeof directory, "%.*s/", (int)(slash - path), path);
    return directory;
}

void log_keep_open(void) {
    if (!is_stderr) {
        int descriptor = open_log(path, is_chosen, O_CREAT);
        if (descriptor < 0) {
            name_default(path, run_temporary_directory(), run.ticket.first_program,
                         run.ticket.first_pid);
            descriptor = open_log(path, false, O_CREAT);
        }
        kept_file_hold(&kept, descriptor);
        file_close(descriptor);
    }
}

void log_follow_fork(void) {
    if (is_chosen && !is_stderr && strstr(active_options.log, "%p") != NULL) {
        name_log();
        // If this child may not create a log of its own, it goes on using the one that its parent
        // kept open.
        int descriptor = kept.descriptor != 0 ? open_log(path, true, O_CREAT) : -1;
        if (descriptor >= 0) {
            kept_file_drop(&kept);
            kept_file_hold(&kept, descriptor);
            file_close(descriptor);
        }
    }
}

bool log_is_stderr(void) {
    return is_stderr;
}

void log_write_stderr(const char *text, size_t size) {
    bool is_open = kept_file_is(&first_stderr, STDERR_FILENO);
    int descriptor = is_open ? STDERR_FILENO : file_open(terminal_path, O_WRONLY | O_NONBLOCK);
    if (kept_file_is(&first_stderr, descriptor)) {
        file_write(descriptor, text, size);
    }
    if (!is_open) {
        file_close(descriptor);
    }
}

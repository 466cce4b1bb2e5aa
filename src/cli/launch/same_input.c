#include "cli/launch/same_input.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "os/files.h"

#define OWN_INPUT "/proc/self/fd/0"

typedef struct {
    int source; // -1 once the copy is complete
    int copy;
    int program;
} Feed;

SameInput same_input_find(Arena *arena) {
    SameInput input = {.copy = -1};
    struct stat status = {};
    fstat(STDIN_FILENO, &status);
    char path[PATH_MAX];
    if (S_ISREG(status.st_mode) && file_read_link(OWN_INPUT, path, sizeof path)) {
        input.path = path_format(arena, "%s", path);
        input.start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        input.copy = file_in_memory("input");
    }
    return input;
}

// The source is not read to its end first, since under CI it is often a pipe that nobody closes.
static void *feed_program(void *context) {
    const Feed *feed = context;
    char bytes[PIPE_BUF];
    ssize_t size;
    for (off_t fed = 0;; fed += size) {
        if (feed->source < 0) {
            size = pread(feed->copy, bytes, sizeof bytes, fed);
        } else {
            poll(&(struct pollfd){feed->source, POLLIN, 0}, 1, -1); // it may be non-blocking
            size = read(feed->source, bytes, sizeof bytes);
        }
        if (size <= 0 || (feed->source >= 0 && file_write(feed->copy, bytes, (size_t)size) != 0) ||
            write(feed->program, bytes, (size_t)size) != size) {
            close(feed->program);
            return NULL;
        }
    }
}

// Returns the end that the program reads. The thread blocks every signal, and so SIGPIPE too.
static int start_feeding(int source, int copy) {
    static Feed feed;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return -1;
    }
    feed = (Feed){source, copy, descriptor_clear_of_streams(ends[1])};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, feed_program, &feed) != 0) {
        die("cannot start a thread");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ends[0];
}

void same_input_connect(const SameInput *input, bool is_first_run) {
    if (input->path == NULL && input->copy < 0) {
        if (isatty(STDIN_FILENO)) {
            stream_give_up(STDIN_FILENO);
        }
        return;
    }
    int source = input->path == NULL && is_first_run
                     ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                     : -1;
    int file = input->path != NULL ? open(OWN_INPUT, O_RDONLY | O_CLOEXEC)
                                   : start_feeding(source, input->copy);
    if (file < 0 || dup2(file, STDIN_FILENO) < 0) {
        die("cannot give the program its standard input: %m");
    }
    if (input->path != NULL) {
        lseek(STDIN_FILENO, input->start, SEEK_SET);
    }
    close(file);
}

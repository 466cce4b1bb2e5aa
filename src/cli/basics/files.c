#include "cli/basics/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"

#define STREAM_LIMIT (2 * GIB)
#define READ_STEP (64 * KIB)

char *path_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *path = must(arena_take(arena, size, 1));
    va_start(arguments, format);
    vsnprintf(path, size, format, arguments);
    va_end(arguments);
    return path;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int file_open_regular(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void stream_give_up(int stream) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing != stream) {
        dup2(nothing, stream);
        close(nothing);
    }
}

int descriptor_clear_of_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) {
        return descriptor;
    }
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return copy;
}

int file_in_memory(const char *purpose) {
    int file = descriptor_clear_of_streams(memfd_create(purpose, MFD_CLOEXEC));
    if (file < 0) {
        die("cannot make a file in memory: %m");
    }
    return file;
}

static bool read_stream(Contents *contents, Arena *arena, int file) {
    char *bytes = NULL;
    size_t capacity = 0;
    for (size_t size = 0; size <= STREAM_LIMIT - READ_STEP;) {
        bytes = must(arena_grow(arena, bytes, &capacity, size + READ_STEP, 1));
        ssize_t got = TEMP_FAILURE_RETRY(read(file, bytes + size, capacity - size));
        if (got <= 0) {
            *contents = (Contents){.bytes = bytes, .size = size};
            return got == 0;
        }
        size += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

static bool read_or_map(Contents *contents, Arena *arena, int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return read_stream(contents, arena, file);
    }
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    *contents = (Contents){.bytes = bytes, .size = size, .is_mapped = true};
    return bytes != MAP_FAILED;
}

bool contents_open(Contents *contents, Arena *arena, const char *path) {
    if (strcmp(path, "-") == 0) {
        return read_stream(contents, arena, STDIN_FILENO);
    }
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    bool done = read_or_map(contents, arena, file);
    close(file);
    return done;
}

void contents_close(Contents *contents) {
    if (contents->is_mapped) {
        munmap((void *)contents->bytes, contents->size);
    }
    *contents = (Contents){0};
}

static bool is_same_file(const char *one, const char *other) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void output_must_spare(const char *path, const char *input) {
    if (path != NULL && is_same_file(path, input)) {
        die("the output %s would replace the input", path);
    }
}

static FILE *open_temporary(Output *output) {
    if (realpath(output->path, output->target) == NULL) {
        snprintf(output->target, sizeof output->target, "%s", output->path);
    }
    int folder_length = (int)(basename(output->target) - output->target);
    snprintf(output->temporary, sizeof output->temporary, "%.*s.puddle.XXXXXX", folder_length,
             output->target);
    int file = mkostemp(output->temporary, O_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "w");
}

bool output_open(Output *output, const char *path) {
    bool is_named = path != NULL && strcmp(path, "-") != 0;
    *output = (Output){.path = is_named ? path : "standard output"};
    struct stat status;
    bool exists = is_named && stat(path, &status) == 0;
    if (!is_named || is_same_file(path, "/dev/stdout")) {
        output->stream = stdout;
    } else if (exists && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "we"); // a pipe or device must not be renamed over
    } else {
        output->stream = open_temporary(output);
    }
    if (output->stream == NULL) {
        say("cannot write %s: %m", output->path);
    }
    return output->stream != NULL;
}

bool output_close(Output *output, bool is_whole) {
    bool is_temporary = output->temporary[0] != '\0';
    is_whole = is_whole && fflush(output->stream) == 0 && !ferror(output->stream);
    if (output->stream != stdout) {
        is_whole = fclose(output->stream) == 0 && is_whole;
    }
    is_whole = is_whole && (!is_temporary || rename(output->temporary, output->target) == 0);
    if (!is_whole) {
        say("cannot write %s: %m", output->path);
        if (is_temporary) {
            unlink(output->temporary);
        }
    }
    return is_whole;
}

bool output_save(const char *path, const void *bytes, size_t size) {
    progress_clear();
    Output output;
    return output_open(&output, path) &&
           output_close(&output, size == 0 || fwrite(bytes, size, 1, output.stream) == 1);
}

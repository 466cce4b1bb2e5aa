// Files by raw system call. Descriptors are close-on-exec; failures are negated errno values.
#pragma once

#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "os/arena.h"

// A file that this creates is private to its owner.
int file_open(const char *path, int flags);
void file_close(int descriptor);
bool file_status(int descriptor, struct stat *status);
bool file_is_terminal(int descriptor);
void file_remove(const char *path);

// Writes everything. Returns 0 or the error. Never raises SIGPIPE or SIGXFSZ in the program,
// and gives up on a reader that has stopped reading.
int file_write(int descriptor, const void *bytes, size_t size);

// The same, for a reader that may pause for `patience` nanoseconds: see os/patience.h.
int file_write_within(int descriptor, const void *bytes, size_t size, uint64_t patience);

// Makes `path` a file with these contents, in one step or not at all. Returns 0 or the error.
int file_replace(const char *path, const void *bytes, size_t size);

// Reads from the start to the end into an arena, with a NUL after. NULL on failure.
char *file_read_all(int descriptor, Arena *arena, size_t *size);

// Reads the first bytes of a small file, with a NUL after.
bool file_read_start(const char *path, char *buffer, size_t capacity);

bool file_read_link(const char *path, char *buffer, size_t capacity);
bool file_current_directory(char *buffer, size_t capacity);

// Writes `directory`/`name`, or `name` alone if it is absolute. False if that does not fit.
bool file_join_path(char *buffer, size_t capacity, const char *directory, const char *name);

// An errno value in words. strerror may allocate, to translate them.
const char *error_name(int error);

// A descriptor held for later, out of the program's way. The program may close it and reuse the
// number, so it is trusted only while it still refers to the same file. Zeroed: none is held.
typedef struct {
    int descriptor;
    dev_t device;
    ino_t inode;
} KeptFile;

// Kept descriptors take the KEPT_ROOM numbers from this one on, where those are free.
#define KEPT_ROOM 16
int kept_file_lowest(void);

// Holds a duplicate of `descriptor`, unless a file is held already.
void kept_file_hold(KeptFile *kept, int descriptor);

// The held descriptor, or -1.
int kept_file_descriptor(const KeptFile *kept);

// True if `descriptor` refers to the file that `kept` describes.
bool kept_file_is(const KeptFile *kept, int descriptor);

void kept_file_drop(KeptFile *kept);

// True if a few more descriptors can be opened.
bool file_descriptors_left(void);

// Whole files in and out. What the command writes is private to its owner, since stacks and
// arguments say much about a program, and appears whole or not at all.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/compiler.h"
#include "os/arena.h"

// Formats a path, or any other string, into the arena.
char *path_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

bool path_is_folder(const char *path);

// Opens a regular file to read, without ever waiting on a pipe or device of that name. Or -1.
int file_open_regular(const char *path);

// Points a standard stream at /dev/null, so that whoever is at its other end notices when the
// program closes it.
void stream_give_up(int stream);

// Moves a descriptor above the standard ones, any of which may have been closed.
int descriptor_clear_of_streams(int descriptor);

// Opens a new, empty file that has no name, or dies.
int file_in_memory(const char *purpose);

typedef struct {
    const char *bytes;
    size_t size;
    bool is_mapped;
} Contents;

// Maps a regular file, or reads anything else, up to 2 GiB, into the arena. "-" is standard input.
// False, with errno set, on failure.
bool contents_open(Contents *contents, Arena *arena, const char *path);
void contents_close(Contents *contents);

typedef struct {
    FILE *stream;
    const char *path;
    char target[PATH_MAX];    // `path`, with links followed
    char temporary[PATH_MAX]; // empty if `stream` is the destination itself
} Output;

// A NULL path or "-" is standard output. Both functions say why when they return false.
bool output_open(Output *output, const char *path);

// Puts the file in place if `is_whole` and all was written; otherwise leaves the old one be.
bool output_close(Output *output, bool is_whole);

// Dies if writing to `path` would replace the file `input`.
void output_must_spare(const char *path, const char *input);

// Opens, writes and closes, for bytes that are ready.
bool output_save(const char *path, const void *bytes, size_t size);

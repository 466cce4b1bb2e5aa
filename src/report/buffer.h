// Bytes gathered in an arena, to be written out in one piece. When memory runs out the buffer
// keeps what it has, drops the rest, and the arena says so.
#pragma once

#include <stddef.h>

#include "base/compiler.h"
#include "os/arena.h"

// Ready for use once `arena` is set. `bytes` is NUL-terminated unless it is NULL.
typedef struct {
    Arena *arena;
    char *bytes;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_append(Buffer *buffer, const void *bytes, size_t size);

// Never pass a floating-point conversion: it would follow the host's locale.
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

// Appends text that came from the host, with control characters and bad UTF-8 written as \xNN, so
// that it cannot start a line or steer a terminal.
void buffer_append_escaped(Buffer *buffer, const char *text);

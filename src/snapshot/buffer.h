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
    bool is_cut; // something was dropped, so nothing more is taken: the contents have no holes
} Buffer;

// Makes room for `size` more bytes at once, which saves copying a large buffer as it grows.
bool buffer_reserve(Buffer *buffer, size_t size);

void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(Buffer *buffer, const char *text);
void buffer_repeat(Buffer *buffer, char character, size_t count);

// Never pass a floating-point conversion: it would follow the host's locale.
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

// Appends text that came from the host, with control characters and bad UTF-8 written as \xNN, so
// that it cannot start a line or steer a terminal.
void buffer_append_escaped(Buffer *buffer, const char *text);

// The same for about the first `limit` bytes, followed by "..." if there were more.
void buffer_append_shortened(Buffer *buffer, const char *text, size_t limit);

// The same, with spaces escaped as well, so that the text is one word. "?" stands for none.
void buffer_append_word(Buffer *buffer, const char *text, size_t limit);

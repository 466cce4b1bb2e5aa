#include "snapshot/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

// Enough for a small process's whole section, which is then never copied.
#define FIRST_CAPACITY (4 * KIB)

bool buffer_reserve(Buffer *buffer, size_t size) {
    if (!buffer->is_cut && size >= buffer->capacity - buffer->size) {
        size_t needed = MAX(buffer->size + MIN(size, PTRDIFF_MAX) + 1, FIRST_CAPACITY);
        char *bytes = arena_grow(buffer->arena, buffer->bytes, &buffer->capacity, needed, 1);
        if (bytes == NULL) {
            buffer->is_cut = true;
        } else {
            buffer->bytes = bytes;
        }
    }
    return !buffer->is_cut;
}

static void advance(Buffer *buffer, size_t size) {
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (size != 0 && buffer_reserve(buffer, size)) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
        advance(buffer, size);
    }
}

void buffer_append_text(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_repeat(Buffer *buffer, char character, size_t count) {
    if (buffer_reserve(buffer, count)) {
        memset(buffer->bytes + buffer->size, character, count);
        advance(buffer, count);
    }
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    for (size_t size = 0; buffer_reserve(buffer, size);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->bytes + buffer->size, room, format, arguments);
        va_end(arguments);
        size = (size_t)MAX(length, 0);
        advance(buffer, size < room ? size : 0);
        if (size < room) {
            return;
        }
    }
}

// C1 controls, line separators, and the marks that reorder the text around them.
static bool steers_display(uint32_t code) {
    return code <= 0x9F || code == 0x061C || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

// The length of the printable UTF-8 character at `text`, or 0 if there is none.
static size_t printable_length(const unsigned char *text) {
    static const uint32_t smallest_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0xC2 || text[0] > 0xF4) {
        return text[0] >= ' ' && text[0] <= '~';
    }
    size_t length = 2U + (text[0] >= 0xE0) + (text[0] >= 0xF0);
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a NUL ends the loop
        if ((text[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    bool is_valid = code >= smallest_code[length] && code <= 0x10FFFF && !is_surrogate;
    return is_valid && !steers_display(code) ? length : 0;
}

static void escape(Buffer *buffer, const char *text, size_t limit, bool spaces_too) {
    size_t copied = 0;
    size_t at = 0;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no character runs past the NUL
    while (text[at] != '\0' && at < limit) {
        size_t length = printable_length((const unsigned char *)text + at);
        if (length != 0 && !(spaces_too && text[at] == ' ')) {
            at += length;
            continue;
        }
        buffer_append(buffer, text + copied, at - copied);
        buffer_format(buffer, "\\x%02x", (unsigned char)text[at]);
        copied = ++at;
    }
    buffer_append(buffer, text + copied, at - copied);
    if (text[at] != '\0') {
        buffer_append_text(buffer, "...");
    }
}

void buffer_append_escaped(Buffer *buffer, const char *text) {
    escape(buffer, text, SIZE_MAX, false);
}

void buffer_append_shortened(Buffer *buffer, const char *text, size_t limit) {
    escape(buffer, text, limit, false);
}

void buffer_append_word(Buffer *buffer, const char *text, size_t limit) {
    escape(buffer, text[0] != '\0' ? text : "?", limit, true);
}

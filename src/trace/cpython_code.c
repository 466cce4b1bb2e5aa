#include "trace/cpython_code.h"

#include <string.h>

#include "base/numbers.h"
#include "trace/cpython_lines.h"

#define INSTRUCTION_SIZE 2
#define LONGEST_UTF8 4

// The flags of a string. Only the instances of a subclass of str are not compact.
enum { STRING_WIDTH_SHIFT = 2, STRING_WIDTH_MASK = 7, STRING_COMPACT = 0x20, STRING_ASCII = 0x40 };

typedef struct {
    const uint8_t *bytes;
    size_t length;
    size_t width; // of a character, in bytes
} Text;

static int32_t int_at(uintptr_t address) {
    return *(const int32_t *)address;
}

static Text string_at(uintptr_t place) {
    uintptr_t string = cpython_word(place);
    uint32_t flags = (uint32_t)int_at(string + CPYTHON_STRING_FLAGS);
    bool is_compact = (flags & STRING_COMPACT) != 0;
    uintptr_t data =
        string + (is_compact && (flags & STRING_ASCII) != 0 ? cpython.layout.ascii_data
                                                            : cpython.layout.string_data);
    return (Text){.bytes = (const uint8_t *)(is_compact ? data : cpython_word(data)),
                  .length = MIN(cpython_word(string + CPYTHON_OBJECT_LENGTH), sizeof(CpythonNames)),
                  .width = flags >> STRING_WIDTH_SHIFT & STRING_WIDTH_MASK};
}

static Text line_table_of(uintptr_t code) {
    uintptr_t table = cpython_word(code + CPYTHON_CODE_LINE_TABLE);
    return (Text){(const uint8_t *)table + CPYTHON_BYTES_DATA,
                  cpython_word(table + CPYTHON_OBJECT_LENGTH), 1};
}

static bool can_read_text(Text text) {
    uintptr_t start = (uintptr_t)text.bytes;
    size_t size = text.length * text.width;
    bool is_readable = is_power_of_two(text.width) && size < GIB;
    for (uintptr_t page = round_down(start, SMALLEST_PAGE_SIZE); is_readable && page < start + size;
         page += SMALLEST_PAGE_SIZE) {
        is_readable = pages_readable(page);
    }
    return is_readable;
}

static bool can_read_string(const CpythonCursor *cursor, uintptr_t place) {
    uintptr_t string = cpython_word(place);
    return cpython_can_read(cursor, string, cpython.layout.ascii_data) &&
           ((int_at(string + CPYTHON_STRING_FLAGS) & STRING_COMPACT) != 0 ||
            cpython_can_read(cursor, string + cpython.layout.string_data, sizeof string)) &&
           can_read_text(string_at(place));
}

bool cpython_code_is_whole(const CpythonCursor *cursor, CpythonStep step) {
    uintptr_t code = step.code;
    if (!cpython_can_read(cursor, code, cpython.layout.code_instructions) ||
        cpython_word(code + CPYTHON_OBJECT_TYPE) != cpython.code_type ||
        cpython_word(code + CPYTHON_OBJECT_REFERENCES) == 0) {
        return false;
    }
    return !cursor->is_wary ||
           (can_read_string(cursor, code + CPYTHON_CODE_NAME) &&
            can_read_string(cursor, code + CPYTHON_CODE_FILE) &&
            cpython_can_read(cursor, cpython_word(code + CPYTHON_CODE_LINE_TABLE),
                             CPYTHON_BYTES_DATA) &&
            can_read_text(line_table_of(code)));
}

// Until 3.12 it is -1 in a new frame.
static intptr_t instruction_number(CpythonStep step) {
    return (intptr_t)(step.instruction - step.code - cpython.layout.code_instructions) /
           INSTRUCTION_SIZE;
}

bool cpython_code_has_begun(CpythonStep step) {
    return step.is_generator ||
           instruction_number(step) >= int_at(step.code + cpython.layout.code_first_traceable);
}

static uint64_t hash_of_text(uint64_t hash, Text text) {
    size_t size = text.length * text.width;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text.bytes + at, sizeof word);
        hash = hash_step(hash, word);
    }
    return hash_step(hash_bytes(hash, text.bytes + at, size - at), size << 3 | text.width);
}

uint64_t cpython_code_hash(CpythonStep step) {
    uint64_t hash = hash_step(hash_step(0, (uint64_t)instruction_number(step)),
                              (uint32_t)int_at(step.code + cpython.layout.code_first_line));
    hash = hash_of_text(hash, string_at(step.code + CPYTHON_CODE_NAME));
    hash = hash_of_text(hash, string_at(step.code + CPYTHON_CODE_FILE));
    return hash_step(hash_of_text(hash, line_table_of(step.code)), cpython_code_has_begun(step));
}

// CPython turns each byte of a path that is not UTF-8 into one of the surrogates from U+DC80.
static char *put_character(char *to, uint32_t character) {
    if (character < 0x80 || (character >= 0xDC80 && character <= 0xDCFF)) {
        *to = (char)character;
        return to + 1;
    }
    unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *to++ = (char)(0xFF80U >> following | character >> 6 * following);
    while (following-- > 0) {
        *to++ = (char)(0x80 | (character >> 6 * following & 0x3F));
    }
    return to;
}

static void encode(Text text, char *to, size_t capacity) {
    const char *last = to + capacity - LONGEST_UTF8 - 1;
    for (size_t i = 0; i < text.length && to <= last; i++) {
        to = put_character(to, text.width == 1   ? text.bytes[i]
                               : text.width == 2 ? ((const uint16_t *)text.bytes)[i]
                                                 : ((const uint32_t *)text.bytes)[i]);
    }
    *to = '\0';
}

void cpython_code_names(uintptr_t code, CpythonNames *names) {
    encode(string_at(code + CPYTHON_CODE_NAME), names->function, sizeof names->function);
    if (names->function[0] == '\0') {
        memcpy(names->function, "<unnamed>", sizeof "<unnamed>");
    }
    encode(string_at(code + CPYTHON_CODE_FILE), names->file, sizeof names->file);
}

uint32_t cpython_code_line(CpythonStep step) {
    Text table = line_table_of(step.code);
    return cpython_line_at(table.bytes, table.length,
                           int_at(step.code + cpython.layout.code_first_line),
                           (size_t)instruction_number(step));
}

// Reads DWARF's encodings from a bounded stretch of memory. A read past the end gives zeros and
// marks the reader as failed, so callers check once, at the end.
#pragma once

#include <stdint.h>
#include <string.h>

typedef struct {
    uintptr_t at;
    uintptr_t end;
    bool failed;
} Reader;

static inline bool reader_skip(Reader *reader, uint64_t size) {
    if (reader->failed || reader->at > reader->end || size > reader->end - reader->at) {
        reader->failed = true;
        return false;
    }
    reader->at += size;
    return true;
}

// Splits off the next `size` bytes.
static inline Reader reader_take(Reader *reader, uint64_t size) {
    uintptr_t start = reader->at;
    bool is_there = reader_skip(reader, size);
    return (Reader){start, reader->at, !is_there};
}

static inline uint64_t reader_unsigned(Reader *reader, size_t size) {
    uint64_t value = 0;
    if (reader_skip(reader, size)) {
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): no module lies at address 0
        memcpy(&value, (const void *)(reader->at - size), size);
    }
    return value;
}

static inline uint64_t reader_leb128(Reader *reader, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_unsigned(reader, 1);
        value |= (byte & 0x7F) << shift;
        if (byte < 0x80) {
            bool extends = is_signed && byte >= 0x40 && shift + 7 < 64;
            return extends ? value | ~(uint64_t)0 << (shift + 7) : value;
        }
    }
    reader->failed = true;
    return 0;
}

enum {
    ENCODING_FORMAT_MASK = 0x0F,
    ENCODING_WORD = 0x00,
    ENCODING_ULEB128 = 0x01,
    ENCODING_U16 = 0x02,
    ENCODING_U32 = 0x03,
    ENCODING_U64 = 0x04,
    ENCODING_SLEB128 = 0x09,
    ENCODING_S16 = 0x0A,
    ENCODING_S32 = 0x0B,
    ENCODING_S64 = 0x0C,
    ENCODING_BASE_MASK = 0x70,
    ENCODING_FROM_HERE = 0x10,
    ENCODING_FROM_INDEX = 0x30,
};

static inline uintptr_t reader_pointer(Reader *reader, unsigned encoding) {
    uintptr_t base = (encoding & ENCODING_BASE_MASK) == ENCODING_FROM_HERE ? reader->at : 0;
    switch (encoding & ENCODING_FORMAT_MASK) {
    case ENCODING_WORD:
    case ENCODING_U64:
    case ENCODING_S64:
        return base + reader_unsigned(reader, 8);
    case ENCODING_U32:
        return base + reader_unsigned(reader, 4);
    case ENCODING_S32:
        return base + (uintptr_t)(int32_t)reader_unsigned(reader, 4);
    case ENCODING_U16:
        return base + reader_unsigned(reader, 2);
    case ENCODING_S16:
        return base + (uintptr_t)(int16_t)reader_unsigned(reader, 2);
    case ENCODING_ULEB128:
        return base + reader_leb128(reader, false);
    case ENCODING_SLEB128:
        return base + reader_leb128(reader, true);
    default:
        reader->failed = true;
        return 0;
    }
}

#include "trace/cpython_lines.h"

// Only the first byte of an entry has its top bit set. It holds the entry's form, above three bits
// that count the instructions which the entry covers, less one.
#define ENTRY_START 0x80

// The forms before these stay on the same line.
enum { FORM_STEP_BY_0 = 10, FORM_STEP_BY_2 = 12, FORM_NO_LINE = 15 };

// Six bits in a byte, lowest first. The lowest bit of the whole is the sign.
static int64_t read_step(const uint8_t *at, const uint8_t *end) {
    const uint8_t more = 0x40;
    uint64_t bits = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6, at++) {
        bits |= (uint64_t)(*at % more) << shift;
        if ((*at & more) == 0) {
            break;
        }
    }
    return (bits & 1) != 0 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

uint32_t cpython_line_at(const uint8_t *table, size_t size, int32_t first_line,
                         size_t instruction) {
    uint64_t line = (uint64_t)first_line;
    size_t covered = 0;
    for (size_t at = 0; at < size; at++) {
        if (table[at] < ENTRY_START) {
            continue;
        }
        unsigned form = (table[at] - ENTRY_START) / 8U;
        if (form > FORM_STEP_BY_2 && form != FORM_NO_LINE) {
            line += (uint64_t)read_step(table + at + 1, table + size);
        } else if (form > FORM_STEP_BY_0 && form != FORM_NO_LINE) {
            line += form - FORM_STEP_BY_0;
        }
        covered += table[at] % 8U + 1;
        if (instruction < covered) {
            return form != FORM_NO_LINE && line <= INT32_MAX ? (uint32_t)line : 0;
        }
    }
    return 0;
}

// Reads the table in which a code object of CPython 3.11 or later gives its instructions' lines.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The line of the instruction with that number, or 0 if it has none. A program may have put any
// bytes in the table.
uint32_t cpython_line_at(const uint8_t *table, size_t size, int32_t first_line, size_t instruction);

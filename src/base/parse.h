// Numbers in text that the kernel or Puddle wrote. strtoul would need libc's locale, which is not
// set up when the first malloc arrives.
#pragma once

#include <stdint.h>

// Reads a number in base 10 or lower-case 16, and steps over the one separator after it.
static inline uint64_t parse_field(const char **cursor, unsigned base) {
    uint64_t value = 0;
    for (char next = **cursor; next != '\0'; next = **cursor) {
        ++*cursor;
        if (next >= '0' && next <= '9') {
            value = value * base + (unsigned)(next - '0');
        } else if (base == 16 && next >= 'a' && next <= 'f') {
            value = value * base + (unsigned)(next - 'a' + 10);
        } else {
            break;
        }
    }
    return value;
}

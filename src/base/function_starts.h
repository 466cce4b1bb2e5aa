// Where the functions of an ELF file start, from the sorted table in its .eh_frame_hdr. Stripping
// leaves that table, so calls without names can still be grouped by the function that makes them.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *entries;
    size_t count;  // 0 if the file has no table, or one in an unusual form
    uint64_t base; // the address that the entries count from
} FunctionStarts;

// `file` is the whole of a file's contents, which may be damaged, or NULL.
FunctionStarts function_starts_open(const void *file, size_t size);

// The start of the last function that begins at or before `address`; 0 if there is none.
uint64_t function_starts_find(FunctionStarts starts, uint64_t address);

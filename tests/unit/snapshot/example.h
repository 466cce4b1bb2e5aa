// A snapshot for each test to build on, and ways to look at what is made from it.
#pragma once

#include <criterion/criterion.h>

#include "text/text.h"

extern Arena example_arena;
extern Snapshot example;

// An empty snapshot of a clean, fully scanned run.
void example_start(void);

// Adds a malloc site. Frames, innermost first, are separated by '|' and written "function",
// "inlined;function", "demangled=linkage" or "0xOFFSET" for no name. "libc:" puts one in libc.
uint32_t example_site(const char *stack);

// Adds a site with live blocks of one leak kind, and counts them in the process's totals.
uint32_t example_blocks(const char *stack, LeakKind kind, uint64_t bytes, uint64_t blocks);

SnapshotError *example_error(ErrorKind kind, const char *allocated_at, const char *found_at);

// Puts something in every table.
void example_fill(void);

Buffer example_buffer(void);
const char *example_text(TextStyle style);

#define EXPECT_HAS(text, part) cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define EXPECT_LACKS(text, part) cr_expect_not(strstr(text, part), "\"%s\" in:\n%s", part, text)

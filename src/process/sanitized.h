// A sanitizer has its own allocator and signal handlers, and must come before every other library.
// So a program that is built with one is listed as not measured, and is then started afresh
// without Puddle: in the same process, and before any of its own code has run.
#pragma once

#define SANITIZER_OBSTACLE "it is built with a sanitizer, which has its own allocator"

// Call while the loader is relocating Puddle. Returns if there is no sanitizer, or if Puddle did
// not come by LD_PRELOAD. Until it has made sure, it calls nothing in libc, since a sanitizer
// replaces those functions with some that do not work yet.
void sanitizer_restart_program(void);

bool sanitizer_is_present(void);

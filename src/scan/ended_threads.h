// The scan reads ended threads from libc's own lists, and so needs no word of them.
#pragma once

static inline void ended_threads_note(int) {}

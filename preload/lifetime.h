// The library's place in libc's lists of handlers: first in, so that its work is the innermost.
#pragma once

// Each registers once. Never call them inside malloc: libc allocates while it holds those lists.
void register_exit_handler(void);
void register_fork_handlers(void);

// Lets a program's LeakSanitizer hooks have their say.
void sanitizer_hooks_start(void);
void sanitizer_hooks_before_exit(void);

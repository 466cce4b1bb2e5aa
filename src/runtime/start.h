// Start-up, in two steps. The first is made by whichever call arrives first, which may be long
// before libc is initialised; it must not allocate. The second is the library's constructor.
#pragma once

#include <stdbool.h>

// Makes the first step if it is still due. False if there was no memory for it.
bool runtime_start(void);
bool runtime_is_running(void);

void runtime_finish_starting(void);

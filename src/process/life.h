// Start-up, in two steps. The first is made by whichever call arrives first, which may be long
// before libc is initialised; it must not allocate. The second is the library's constructor.
#pragma once

// Makes the first step if it is still due. False if there was no memory for it.
bool life_start(void);
bool life_has_started(void);

void life_finish_starting(void);

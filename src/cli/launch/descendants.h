// Every process that this one has started, however far down and whatever its session. Orphans pass
// to this process, so each of them is always below one of its children.
#pragma once

#include <sys/types.h>

// Call it before starting any process. Dies if the kernel does not list a process's children.
void descendants_adopt(void);

// In these two, the child `spared` is left out. It may be 0.

// Returns how many processes took the signal, which may be 0 just to count them.
size_t descendants_signal(int number, pid_t spared);

// Kills the descendants and waits until they are gone.
void descendants_end(pid_t spared);

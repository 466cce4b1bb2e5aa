#include "os/residue.h"

THREAD_LOCAL uintptr_t residue_depth;

// Memory for Puddle's own tables. It lies in mappings of its own, away from the program's blocks,
// which the leak scan leaves out. Those are never unmapped, so a lock-free reader cannot fault.
#pragma once

#include <stddef.h>

#include "os/lock.h"
#include "os/pages.h"

// Zeroed and aligned to a cache line, or NULL. For tables that will be used throughout.
void *own_allocate(size_t size);
void own_release(void *memory, size_t size);

// Zeroed whole pages that cost nothing until touched, or NULL. They are never released, though
// they may be purged or mapped over.
void *own_reserve(size_t size);

// Returns released memory to the system.
void own_trim(void);

void own_each_mapping(void (*visit)(Range mapping, void *context), void *context);
void own_each_lock(LockAction *action);

// The program's own pools of equal items: more pools like the size classes, with a name.
#pragma once

#include <stddef.h>

#include "os/lock.h"
#include "trace/walk.h"

typedef struct puddle_pool NamedPool;

// These follow puddle.h, and report their own misuse.
NamedPool *named_pool_create(const char *name, size_t item_size);
void *named_pool_allocate(NamedPool *pool, uintptr_t pc, uintptr_t sp, uintptr_t fp);
void named_pool_each(NamedPool *pool, void (*visit)(void *item, void *context), void *context);
void named_pool_destroy(NamedPool *pool, Caller caller);

void named_pools_each_lock(LockAction *action);

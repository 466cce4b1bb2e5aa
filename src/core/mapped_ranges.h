// The ranges that the program has mapped itself and not unmapped, each with the site that mapped
// it. They never overlap. Each change is told here after the kernel has made it.
//
// Unlike malloc, mmap may be called where other threads' locks will never be released: in a signal
// handler, or by a collector that has suspended them. So the table has a lock of its own, which is
// held with signals blocked and with no other taken, and nothing else is waited for without limit.
#pragma once

#include "core/ranges.h"
#include "ledger/format.h"
#include "trace/walk.h"

typedef struct {
    Range removed; // either may be empty
    Range added;
    uint64_t began;     // mapped_ranges_moment, from before the kernel was called
    Call call;          // the one that added
    bool is_at_address; // the program chose where
} MappingChange;

// For the gdb commands, which read it from outside.
extern INTERNAL RangeTable mapped_table;

void mapped_ranges_start(void);

// Once the kernel has unmapped a range, another thread may map it again and tell of that first.
// A change therefore removes only what was there at this moment.
uint64_t mapped_ranges_moment(void);

bool mapped_ranges_exist(void);

// False if all that exist are inherited.
bool mapped_ranges_are_own(void);

void mapped_ranges_change(const MappingChange *change, Caller caller);

// In a fork child. Unless it is an heir, the ranges so far count for its parent.
void mapped_ranges_note_fork(bool is_heir);

// All the ranges, in ascending order. Takes no lock. NULL if memory ran out.
MappedRange *mapped_ranges_list(Arena *arena, size_t *count);

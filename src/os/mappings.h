// The process's address space as /proc shows it: its mappings, and which pages were ever touched.
#pragma once

#include "os/arena.h"
#include "os/pages.h"

typedef struct {
    Range range;
    bool readable;
    bool writable;
    bool executable;
    bool shared;
    bool anonymous;
    bool on_disk;  // a file of a block device
    bool device;   // reading it may have side effects
    bool io_uring; // a queue that is shared with the kernel; a device that is safe to read
} Mapping;

typedef struct {
    Mapping *list; // in address order; NULL if /proc is out of reach
    size_t count;
    int page_map; // a descriptor, or negative
    bool page_map_is_kept;
    // The page map is closed, as it is to a process that is not dumpable, but nothing is in swap.
    bool has_all_in_memory;
    bool is_another_process;
} AddressSpace;

void address_space_open(AddressSpace *space, Arena *arena);
// Opens only this process's page map, which from Linux 6.7 is enough to ask what is resident.
void address_space_open_page_map(AddressSpace *space);
// Opens another process's address space, which can only be asked what is resident.
void address_space_open_other(AddressSpace *space, int pid, Arena *arena);
void address_space_close(AddressSpace *space);

// How many mappings count against vm.max_map_count; 0 if /proc is out of reach. Unlike opening the
// address space, this needs so little stack that malloc may call it: see os/residue.h.
size_t address_space_count_mappings(void);

// The first mapping that ends above `address`, or NULL.
const Mapping *address_space_after(const AddressSpace *space, uintptr_t address);

// True if the mappings let all of the range be read.
bool address_space_can_read(const AddressSpace *space, Range range);

// Calls `visit` for the parts of a range of the mapping whose pages were ever written. Where the
// system will not say, that is all of it. A page that may fault is a part by itself.
void address_space_each_filled(const AddressSpace *space, const Mapping *mapping, Range range,
                               void (*visit)(Range run, void *context), void *context);

// Calls `visit`, in ascending order, for the parts of any range that count in the process's
// resident size. False if the system would not say.
bool address_space_each_resident(const AddressSpace *space, Range range,
                                 void (*visit)(Range run, void *context), void *context);

// Opens the files now, for a process about to lose its way to /proc. A fork child drops them.
void address_space_keep(void);
void address_space_drop_kept(void);

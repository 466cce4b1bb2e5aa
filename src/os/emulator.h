// Everything that Puddle knows about qemu-user, which runs other architectures' containers and the
// aarch64 tests. The rest of the library asks what the kernel can do, never who is standing in.
#pragma once

typedef struct {
    const char *maps_path;    // of this process's list of mappings
    const char *program_link; // to its executable
    bool shows_own_pages;     // maps, pagemap and mincore count in pages of page_size()
    bool can_move_contents;   // by MREMAP_DONTUNMAP
    bool can_resend_faults;   // a fault's signal can be sent again with its details
    bool has_extra_thread;    // the second thread in /proc is not the program's
} KernelTraits;

const KernelTraits *kernel_traits(void);

#include "os/emulator.h"

#include <string.h>

#include "base/compiler.h"
#include "os/files.h"
#include "os/pages.h"

// /proc/self shows nothing once the main thread has ended.
static const KernelTraits LINUX = {.maps_path = "/proc/thread-self/maps",
                                   .program_link = "/proc/thread-self/exe",
                                   .shows_own_pages = true,
                                   .can_move_contents = true,
                                   .can_resend_faults = true};

// qemu translates only the paths under /proc/self. It takes a mapping whose contents have moved for
// gone, and a fault's signal for one of its own.
#define QEMU                                                                                       \
    .maps_path = "/proc/self/maps", .program_link = "/proc/self/exe", .has_extra_thread = true
static const KernelTraits QEMU_WITH_HOST_PAGES = {QEMU, .shows_own_pages = true};
static const KernelTraits QEMU_WITH_LARGER_PAGES = {QEMU};

static bool is_emulated(void) {
    char host[256];
    char guest[256];
    return file_read_link(LINUX.program_link, host, sizeof host) &&
           strstr(host, "/qemu-") != NULL &&
           file_read_link(QEMU_WITH_HOST_PAGES.program_link, guest, sizeof guest) &&
           strcmp(host, guest) != 0;
}

const KernelTraits *kernel_traits(void) {
    static const KernelTraits *known;
    if (LOAD_RELAXED(known) == NULL) {
        STORE_RELAXED(known, !is_emulated()                      ? &LINUX
                             : page_size() == SMALLEST_PAGE_SIZE ? &QEMU_WITH_HOST_PAGES
                                                                 : &QEMU_WITH_LARGER_PAGES);
    }
    return LOAD_RELAXED(known);
}

// Asks about the heap through libc's own handle, as Python's ctypes does. It passes under glibc.
#include <assert.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "host/steps.h"

#define MIB (1 << 20)
#define COUNT 10000

static struct mallinfo consistent_info(void) {
    struct mallinfo (*ask)(void) = dlsym(dlopen(LIBC_SO, RTLD_NOW), "mallinfo");
    struct mallinfo info = ask();
    assert(info.uordblks + info.fordblks == info.arena && info.keepcost <= info.fordblks);
    assert((info.fordblks > 0) == (info.ordblks > 0) && (info.hblkhd > 0) == (info.hblks > 0));
    return info;
}

static void figures_agree(void) {
    void *held = NULL;
    for (size_t size = MIB / 4; size <= 96 * MIB; size += MIB / 4) {
        void *larger = malloc(size);
        free(held);
        held = larger;
    }
    consistent_info();
    malloc_trim(0); // Puddle keeps some free memory for a while
    struct mallinfo info = consistent_info();
    assert(info.hblks == 1 && info.hblkhd >= 96 * MIB && info.arena + info.hblkhd < 104 * MIB);
    malloc_stats();
    free(held);
    assert(consistent_info().hblks == 0);
}

static void trimming_gives_memory_back(void) {
    static void *blocks[COUNT];
    int (*trim)(size_t) = dlsym(dlopen(LIBC_SO, RTLD_NOW), "malloc_trim");
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = memset(malloc(3000), 1, 3000);
    assert(consistent_info().uordblks >= COUNT * 3000);
    long full = resident_kib();
    for (size_t i = 0; i < COUNT - 1; i++)
        free(blocks[i]);
    trim(0);
    assert(resident_kib() < full - COUNT * 2 && consistent_info().uordblks < MIB);
    assert(trim == malloc_trim);
}

MAIN(CASE(figures_agree), CASE(trimming_gives_memory_back))

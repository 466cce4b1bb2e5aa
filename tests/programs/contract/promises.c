// What Puddle promises beyond the glibc that it may be running on.
#include <dlfcn.h>
#include <sys/resource.h>

#include "allocators.h"
#include "cases.h"

static size_t resident_bytes(void) {
    size_t pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    assert(fscanf(statm, "%*u %zu", &pages) == 1);
    fclose(statm);
    return pages * (size_t)getpagesize();
}

static void usable_size_is_the_request(void) {
    for (int call = 0; call < PVALLOC; call++)
        for (size_t size = 1; size < 8 << 20; size += size / 5 + 1) {
            void *block = allocate(call, 64, size);
            assert(malloc_usable_size(block) == size);
            uintptr_t address = (uintptr_t)block;
            block = realloc(block, size);
            assert((uintptr_t)block == address);
            free(block);
        }
}

static void sized_frees(void) {
    void (*sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*aligned_sized)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    sized(NULL, 0);
    sized(malloc(10), 10);
    aligned_sized(NULL, 64, 0);
    aligned_sized(aligned_alloc(64, 128), 64, 128);
}

// Prints how many bytes lay in the block each time that it moved. Remapping counts as moving.
static void append_bytes_up_to(size_t final) {
    size_t moved = 0;
    unsigned char *buffer = NULL;
    for (size_t size = 0; size < final; size++) {
        uintptr_t before = (uintptr_t)buffer;
        buffer = realloc(buffer, size + 1);
        assert(buffer);
        moved += (uintptr_t)buffer != before ? size : 0;
        buffer[size] = (unsigned char)(size % 251);
    }
    for (size_t i = 0; i < final; i++)
        assert(buffer[i] == i % 251);
    printf("%zu\n", moved);
    free(buffer);
}

static void append_4_mib(void) {
    append_bytes_up_to(4 << 20);
}

static void append_256_mib(void) {
    append_bytes_up_to(256 << 20);
}

static void untouched_pages_stay_out(void) {
    size_t before = resident_bytes();
    void *blocks[256];
    for (size_t i = 0; i < 256; i++)
        blocks[i] = i % 2 ? malloc(4 << 20) : calloc(1, 4 << 20);
    assert(resident_bytes() < before + (64 << 20));
    for (size_t i = 0; i < 256; i++)
        free(blocks[i]);
    assert(resident_bytes() < before + (64 << 20));
}

static void fill_and_empty(size_t total, size_t size) {
    void **list = NULL;
    for (size_t i = 0; i < total / size; i++) {
        void **block = memset(malloc(size), 1, size);
        *block = list;
        list = block;
    }
    for (void **next; list; list = next) {
        next = *list;
        free(list);
    }
}

// Eight sizes in turn fill 64 MiB each: 512 MiB, unless one class can use what another emptied.
static void puddles_are_reused_and_returned(void) {
    size_t before = resident_bytes();
    for (size_t size = 100; size <= 12800; size *= 2)
        fill_and_empty(64 << 20, size);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    assert((size_t)usage.ru_maxrss << 10 < before + (160 << 20));
    malloc_trim(0);
    assert(resident_bytes() < before + (24 << 20));
}

int main(int argc, char **argv) {
    (void)argc;
    const Case cases[] = {CASE(usable_size_is_the_request),
                          CASE(sized_frees),
                          CASE(append_4_mib),
                          CASE(append_256_mib),
                          CASE(untouched_pages_stay_out),
                          CASE(puddles_are_reused_and_returned)};
    return RUN_CASE(cases, argv);
}

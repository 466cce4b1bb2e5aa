// Has a malloc of its own, which takes a MiB from the system for every block. It allocates as many
// as its first argument says, and one through each plug-in that the others name.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cases.h"

#define MIB ((size_t)1 << 20)

NOINLINE void *malloc(size_t size) {
    void *start = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED && size <= MIB ? start : NULL;
}

void free(void *block) {
    if (block != NULL) {
        munmap(block, MIB);
    }
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *block, size_t size) {
    return block != NULL && size <= MIB ? block : malloc(size);
}

NOINLINE static void hoard(long count) {
    while (count-- > 0) {
        memset(malloc(MIB), 1, MIB);
    }
}

static void hoard_one(void) {
    hoard(1);
}

int main(int, char **argv) {
    hoard(strtol(argv[1], NULL, 10));
    for (char **path = argv + 2; *path != NULL; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        ((void (*)(void (*)(void)))dlsym(plugin, "through_plugin"))(hoard_one);
        dlclose(plugin);
    }
    return 0;
}

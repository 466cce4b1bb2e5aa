// Obtains and releases blocks through a call that is chosen by name, from functions that the tests
// look for in stacks. A program that survives its misuse prints "survived".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string_view>

#define FRAME extern "C" __attribute__((noinline, used))

using Name = std::string_view;

FRAME char *obtain(Name call, size_t size) {
    void *block = nullptr;
    if (call == "malloc")
        block = malloc(size);
    else if (call == "calloc")
        block = calloc(size, 1);
    else if (call == "realloc-grown")
        block = realloc(malloc(size / 2), size);
    else if (call == "realloc-nudged")
        block = realloc(malloc(size - 1), size);
    else if (call == "realloc-shrunk")
        block = realloc(malloc(size + size / 8 + 1), size);
    else if (call == "memalign")
        block = memalign(256, size);
    else if (call == "posix_memalign")
        posix_memalign(&block, 64, size);
    else if (call == "aligned_alloc")
        block = aligned_alloc(1 << 17, size);
    else if (call == "valloc")
        block = valloc(size);
    else if (call == "pvalloc")
        block = pvalloc(size);
    else if (call == "new")
        block = operator new(size);
    else if (call == "new[]")
        block = operator new[](size);
    else if (call == "new-aligned")
        block = operator new(size, std::align_val_t{128});
    if (!block)
        abort();
    return static_cast<char *>(block);
}

FRAME void release(Name call, void *block) {
    static void *volatile kept;
    if (call == "free")
        free(block);
    else if (call == "realloc")
        free(realloc(block, 3 << 20));
    else if (call == "delete")
        operator delete(block);
    else if (call == "delete[]")
        operator delete[](block);
    else if (call == "delete-aligned")
        operator delete(block, std::align_val_t{128});
    else if (call == "keep")
        kept = block;
    else
        abort();
}

// A first release, told apart from a later one by its callers, and deep enough to need four frames.
FRAME void discard_inner(Name call, void *block) {
    release(call, block);
}

FRAME void discard(Name call, void *block) {
    discard_inner(call, block);
}

inline int survived() {
    return puts("survived") < 0;
}

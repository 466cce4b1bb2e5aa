// odd CASE
// Makes one odd call three times, and prints what came of it.
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <new>
#include <string_view>

static volatile size_t negative = size_t(-8), half = size_t(1) << 40, odd = 24, zero = 0;

static void *resize_or_free(size_t size) {
    void *old = malloc(8);
    void *block = realloc(old, size);
    if (block == nullptr && size != 0)
        free(old);
    return block;
}

extern "C" __attribute__((noinline)) bool make_the_call(std::string_view name) {
    void *block = nullptr;
    if (name == "new") {
        block = operator new(32, std::align_val_t(odd), std::nothrow);
        operator delete(block, std::align_val_t(odd));
        return true;
    }
    if (name == "malloc")
        block = malloc(negative);
    else if (name == "realloc" || name == "realloc-zero")
        block = resize_or_free(name == "realloc" ? negative : zero);
    else if (name == "pvalloc")
        block = pvalloc(negative);
    else if (name == "calloc")
        block = calloc(half, half);
    else if (name == "reallocarray")
        block = reallocarray(nullptr, half, half);
    else if (name == "memalign")
        block = memalign(odd, 48);
    else if (name == "posix_memalign")
        errno = posix_memalign(&block, odd, 48);
    else if (name == "aligned_alloc")
        block = aligned_alloc(64, odd);
    else
        block = reallocarray(aligned_alloc(64, 128), 3, 5);
    free(block);
    return block != nullptr;
}

int main(int argc, char **argv) {
    for (int round = 0; round <= argc; round++) {
        errno = 0;
        bool has_block = make_the_call(argv[1]);
        printf("%s\n", has_block ? "block" : errno == ENOMEM ? "ENOMEM" : errno ? "error" : "null");
    }
}

// claims OBTAIN SIZE ALIGNMENT RELEASE SIZE ALIGNMENT
// Releases a block with a call that repeats its size, its alignment or both. 0 stands for none.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>

extern "C" void free_sized(void *block, size_t size) __attribute__((weak));
extern "C" void free_aligned_sized(void *block, size_t alignment, size_t size)
    __attribute__((weak));

__attribute__((noinline)) static void *obtain(const std::string &call, size_t size,
                                              size_t alignment) {
    auto aligned = std::align_val_t(alignment);
    if (call == "new")
        return alignment != 0 ? operator new(size, aligned) : operator new(size);
    if (call == "new[]")
        return alignment != 0 ? operator new[](size, aligned) : operator new[](size);
    if (call == "realloc")
        return realloc(malloc(size - 1), size);
    return alignment != 0 ? aligned_alloc(alignment, size) : malloc(size);
}

__attribute__((noinline)) static void release(const std::string &call, void *block, size_t size,
                                              size_t alignment) {
    auto aligned = std::align_val_t(alignment);
    // Given two of these operators in a conditional expression, Clang 22 calls both.
    if (call == "delete" && alignment != 0 && size != 0)
        operator delete(block, size, aligned);
    else if (call == "delete" && alignment != 0)
        operator delete(block, aligned);
    else if (call == "delete" && size != 0)
        operator delete(block, size);
    else if (call == "delete")
        operator delete(block);
    else if (call == "delete[]" && alignment != 0 && size != 0)
        operator delete[](block, size, aligned);
    else if (call == "delete[]" && alignment != 0)
        operator delete[](block, aligned);
    else if (call == "delete[]" && size != 0)
        operator delete[](block, size);
    else if (call == "delete[]")
        operator delete[](block);
    else if (alignment != 0)
        free_aligned_sized(block, alignment, size);
    else
        size != 0 ? free_sized(block, size) : free(block);
}

// There are enough rounds for the quick instances to take most of them.
int main(int, char **argv) {
    for (int round = 0; round < 500; round++)
        release(argv[4], obtain(argv[1], atol(argv[2]), atol(argv[3])), atol(argv[5]),
                atol(argv[6]));
    puts("survived");
}

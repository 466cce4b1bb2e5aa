// Replaces new and delete with a pair that keeps a header, so that no block may bypass either.
#include <cstdio>
#include <cstdlib>
#include <new>

static int news;

static void *with_header(std::size_t size) {
    news++;
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

__attribute__((noinline)) void *operator new(std::size_t size) {
    return with_header(size);
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    std::free(static_cast<char *>(block) - 16);
}

extern "C" void *make() {
    operator delete[](operator new[](10));
    std::printf("%d of its own\n", news);
    return with_header(4); // as a compiler leaves it after inlining the operator
}

// A tail call, so the operator's return address lies in the host.
extern "C" void drop(void *block) {
    operator delete(block);
}

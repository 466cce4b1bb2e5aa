// Replaces only the two basic operators. The array, sized and nothrow forms must all reach them.
#include <cstdio>
#include <cstdlib>
#include <new>

static int news, deletes;

// The header makes a block that bypasses one of the pair an invalid free.
__attribute__((noinline)) void *operator new(std::size_t size) {
    news++;
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    deletes++;
    std::free(static_cast<char *>(block) - 16);
}

int main() {
    operator delete(operator new(10), 10);
    operator delete[](operator new[](10));
    operator delete[](operator new[](10), 10);
    operator delete(operator new(10, std::nothrow), std::nothrow);
    operator delete[](operator new[](10, std::nothrow), std::nothrow);
    std::printf("%d %d\n", news, deletes);
}

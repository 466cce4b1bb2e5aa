// Replaces half of a pair of operators with one that calls libc, which is right under libstdc++.
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#ifdef ONLY_NEW
__attribute__((noinline)) void *operator new(std::size_t size) {
    return std::malloc(size);
}
#elif !defined(NEITHER)
__attribute__((noinline)) void operator delete(void *block) noexcept {
    std::free(block);
}
#endif

int main() {
    std::vector<std::string> words(100, std::string(100, 'x'));
    words.front().append(1000, 'y');
    operator delete(operator new(10));
    operator delete(operator new(10), 10);
    operator delete[](operator new[](10));
    operator delete(operator new(10, std::nothrow), std::nothrow);
}

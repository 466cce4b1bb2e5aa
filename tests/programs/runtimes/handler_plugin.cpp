// Fails a new with a handler set. It is also built with a C++ runtime of its own.
#include <cstdio>
#include <new>

static int handler_calls;

static void set_handler() {
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
}

extern "C" void *make() {
    static volatile std::size_t huge = std::size_t{1} << 60;
    static void *volatile block;
    handler_calls = 0;
    set_handler();
    try {
        block = operator new(huge);
    } catch (const std::bad_alloc &) {
        std::printf("thrown after %d\n", handler_calls);
    }
    set_handler();
    block = operator new[](huge, std::nothrow);
    std::printf("%s after %d\n", block ? "block" : "null", handler_calls);
    return operator new(8);
}

extern "C" void drop(void *block) {
    operator delete(block);
}

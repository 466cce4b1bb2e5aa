// Prints what all twenty forms of new and delete do, to be compared with libstdc++'s answers.
#include <cstdint>
#include <cstdio>
#include <new>

static const std::align_val_t wide{256};
static int handler_calls;

static void *seen(void *block, std::uintptr_t alignment) {
    std::printf("given=%d aligned=%d\n", block != nullptr,
                reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
    return block;
}

static void every_pair(std::size_t size) {
    using std::nothrow;
    operator delete(seen(operator new(size), 16));
    operator delete(seen(operator new(size), 16), size);
    operator delete(seen(operator new(size, nothrow), 16), nothrow);
    operator delete(seen(operator new(size, wide), 256), wide);
    operator delete(seen(operator new(size, wide), 256), size, wide);
    operator delete(seen(operator new(size, wide, nothrow), 256), wide, nothrow);
    operator delete[](seen(operator new[](size), 16));
    operator delete[](seen(operator new[](size), 16), size);
    operator delete[](seen(operator new[](size, nothrow), 16), nothrow);
    operator delete[](seen(operator new[](size, wide), 256), wide);
    operator delete[](seen(operator new[](size, wide), 256), size, wide);
    operator delete[](seen(operator new[](size, wide, nothrow), 256), wide, nothrow);
}

static void every_failure(std::new_handler handler) {
    using std::nothrow;
    static volatile std::size_t huge = std::size_t{1} << 60;
    void *(*const forms[])() = {
        [] { return operator new(huge); },
        [] { return operator new(huge, nothrow); },
        [] { return operator new(huge, wide); },
        [] { return operator new(huge, wide, nothrow); },
        [] { return operator new[](huge); },
        [] { return operator new[](huge, nothrow); },
        [] { return operator new[](huge, wide); },
        [] { return operator new[](huge, wide, nothrow); },
    };
    for (auto form : forms) {
        std::set_new_handler(handler);
        handler_calls = 0;
        try {
            seen(form(), 1);
        } catch (const std::bad_alloc &) {
            std::puts("bad_alloc");
        }
        std::printf("handler calls: %d\n", handler_calls);
    }
}

int main() {
    for (std::size_t size = 0; size < 10000000; size = size * 20 + 1)
        every_pair(size);
    operator delete(nullptr);
    operator delete[](nullptr);

    every_failure(nullptr);
    every_failure([] {
        if (++handler_calls == 3)
            std::set_new_handler(nullptr);
    });
    every_failure([] {
        ++handler_calls;
        throw std::bad_alloc();
    });
}

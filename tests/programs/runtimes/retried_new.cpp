// Each form of new succeeds only once the handler has lifted a limit. A mismatch follows.
#include <cassert>
#include <cstdlib>
#include <new>
#include <sys/resource.h>

static constexpr std::size_t SIZE = std::size_t{1} << 30;
static constexpr std::align_val_t ALIGNMENT{256};
static rlimit usual;
static int handler_calls;

static void run_short() {
    rlimit scarce = {SIZE / 2, usual.rlim_max};
    setrlimit(RLIMIT_AS, &scarce);
}

int main() {
    getrlimit(RLIMIT_AS, &usual);
    std::set_new_handler([] {
        handler_calls++;
        setrlimit(RLIMIT_AS, &usual);
    });
    run_short();
    operator delete(operator new(SIZE));
    run_short();
    operator delete[](operator new[](SIZE));
    run_short();
    operator delete[](operator new[](SIZE, std::nothrow));
    run_short();
    operator delete(operator new(SIZE, ALIGNMENT), ALIGNMENT);
    assert(handler_calls == 4);
    std::free(operator new(4));
}

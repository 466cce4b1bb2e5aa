// C++ for a host that has none. It is also built with a C++ runtime of its own.
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

static int handler_calls;

extern "C" const char *throw_and_catch(void *) {
    try {
        std::vector<std::string> words(100, std::string(100, 'x'));
        throw std::runtime_error(words.back());
    } catch (const std::runtime_error &) {
        std::set_new_handler([] {
            handler_calls++;
            std::set_new_handler(nullptr);
        });
    }
    static volatile std::size_t huge = std::size_t{1} << 60;
    try {
        operator delete(operator new(huge));
    } catch (const std::bad_alloc &) {
        return handler_calls == 1 && !operator new(huge, std::nothrow) ? "caught" : "no handler";
    }
    return "not thrown";
}

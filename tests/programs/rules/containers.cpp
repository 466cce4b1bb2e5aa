// Loses blocks through each form of new, and through calls that the compiler inlines.
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <thread>
#include <vector>

#define CALL __attribute__((noinline)) void

static void *volatile sink;

static inline void lose(void *block) {
    sink = block;
    sink = nullptr;
}

// Builds an object in place and then forgets it, with what it holds.
template <typename Object, typename Fill> static inline void forget(Fill fill) {
    alignas(Object) static char place[sizeof(Object)];
    fill(*new (place) Object);
    explicit_bzero(place, sizeof place);
}

struct alignas(128) Wide {
    char bytes[128];
};

struct Early {
    Early() {
        lose(new int);
    }
} early;

namespace {
CALL by_new() {
    lose(new long);
    lose(new char[9]);
    lose(new (std::nothrow) long);
    lose(new (std::nothrow) char[9]);
    lose(new Wide);
    lose(new Wide[2]);
}
} // namespace

CALL by_vector() {
    forget<std::vector<int>>([](auto &numbers) { numbers.reserve(100); });
}

CALL by_string() {
    forget<std::string>([](auto &text) { text.append(100, 'x'); });
}

CALL by_map() {
    forget<std::map<int, std::string>>([](auto &map) { map[1] = std::string(50, 'x'); });
}

CALL by_shared_cycle() {
    struct Node {
        std::shared_ptr<Node> next;
    };
    auto first = std::make_shared<Node>();
    first->next = std::make_shared<Node>(Node{first});
}

CALL wipe_stack() {
    char dead[1 << 15];
    explicit_bzero(dead, sizeof dead);
}

int main() {
    by_new();
    by_vector();
    by_string();
    by_map();
    by_shared_cycle();
    std::thread([] { lose(new short); }).join();
    wipe_stack();
}

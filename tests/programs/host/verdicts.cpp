// Pointers and stacks that leak checkers are known to misjudge.
#include <dlfcn.h>
#include <sys/mman.h>

#include <clocale>
#include <ctime>
#include <cxxabi.h>
#include <iostream>

#include "steps.h"

static void *volatile global;

static void nothing() {}

static void use_the_runtimes() {
    std::cout << "stream" << std::endl;
    printf("%s\n", strerror(12345));
    std::setlocale(LC_ALL, "C.UTF-8");
    std::time_t now = 0;
    std::localtime(&now);
    assert(!dlopen("no-such-plugin.so", RTLD_NOW) && dlerror());
    assert(fopen("/dev/null", "r"));
    setenv("WORD", "value", 1);
    pthread_join(start_thread([](void *) -> void * { return strerror(12345); }, nullptr), nullptr);
}

static void give_putenv_the_only_pointer() {
    putenv(strdup("HOME=/"));
}

struct Destructible {
    ~Destructible() {
        global = nullptr;
    }
    long value;
};

static void keep_an_array() {
    global = new Destructible[number_argument()];
}

static void keep_an_empty_block() {
    global = malloc(0);
}

static void keep_an_unaligned_pointer() {
    static volatile struct __attribute__((packed, aligned(8))) {
        char tag;
        void *pointer;
    } record;
    record.pointer = malloc(40);
}

// As a JIT compiler does, inside an instruction.
static void keep_a_pointer_in_code() {
    auto *code = static_cast<char *>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    void *block = malloc(40);
    memcpy(code + 2, &block, sizeof block);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
}

// The stack is left as it is.
static void lose_a_block_and_a_cycle() {
    void *volatile single = malloc(100);
    void *volatile *volatile first = static_cast<void **>(malloc(40));
    void *volatile *volatile second = static_cast<void **>(malloc(40));
    *first = const_cast<void **>(second);
    *second = const_cast<void **>(first);
    (void)single;
}

template <int depth> NOINLINE static void descend(void *(*allocate)()) {
    descend<depth - 1>(allocate);
    __asm__ volatile("");
}

template <> NOINLINE void descend<0>(void *(*allocate)()) {
    allocate();
    __asm__ volatile("");
}

static void lose_through_libc() {
    descend<4>([]() -> void * { return strdup("text"); });
}

static void lose_through_libstdcxx() {
    descend<4>([]() -> void * { return abi::__cxa_allocate_exception(100); });
}

static void lose_far_down() {
    descend<80>([] { return malloc(40); });
}

// Its last instruction is the call, so the return address lies in whatever comes next.
extern "C" [[noreturn]] NOINLINE void lose_and_leave() {
    lose(40);
    exit(0);
}

static void end_in_a_call() {
    lose_and_leave();
}

MAIN(CASE(nothing), CASE(use_the_runtimes), CASE(give_putenv_the_only_pointer), CASE(keep_an_array),
     CASE(keep_an_empty_block), CASE(keep_an_unaligned_pointer), CASE(keep_a_pointer_in_code),
     CASE(lose_a_block_and_a_cycle), CASE(lose_through_libc), CASE(lose_through_libstdcxx),
     CASE(lose_far_down), CASE(end_in_a_call))

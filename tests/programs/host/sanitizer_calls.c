// Calls LeakSanitizer's interface as programs do: through weak references.
#include <sys/mman.h>

#include "steps.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WEAK __attribute__((weak))
WEAK void __lsan_disable(void);
WEAK void __lsan_enable(void);
WEAK void __lsan_ignore_object(const void *block);
WEAK void __lsan_register_root_region(const void *start, size_t size);
WEAK void __lsan_unregister_root_region(const void *start, size_t size);
WEAK void __lsan_do_leak_check(void);
WEAK int __lsan_do_recoverable_leak_check(void);

static int is_turned_off;

int __lsan_is_turned_off(void) {
    return is_turned_off;
}

const char *__lsan_default_suppressions(void) {
    return "leak:lose_knowingly\n";
}
// NOLINTEND(bugprone-reserved-identifier)

static void *lose_40(void *unused) {
    lose(40);
    return unused;
}

static void disable(void) {
    __lsan_disable();
    __lsan_disable();
    lose(100);
    __lsan_enable();
    lose(200);
    pthread_join(start_thread(lose_40, NULL), NULL);
    __lsan_enable();
    lose(1);
}

static void ignore_object(void) {
    void **block = malloc(100);
    *block = malloc(200);
    __lsan_ignore_object(block + 1);
    __lsan_ignore_object(NULL);
    __lsan_ignore_object(&block);
    lose(40);
}

static void ignore_and_free(void) {
    for (int i = 0; i < 50000; i++) {
        void *block = malloc(40);
        __lsan_ignore_object(block);
        free(block);
    }
    lose(40);
}

// A read-only mapping of a file is no root unless it is registered.
static void *seal(size_t size) {
    int file = memfd_create("sealed", 0);
    assert(ftruncate(file, 4096) == 0);
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    *page = malloc(size);
    mprotect(page, 4096, PROT_READ);
    __lsan_register_root_region(page, 4096);
    return page;
}

static void root_regions(void) {
    seal(100);
    __lsan_unregister_root_region(seal(40), 4096);
    munmap(seal(1), 4096);
}

static void recoverable_check(void) {
    int before = __lsan_do_recoverable_leak_check();
    lose(40);
    int after = __lsan_do_recoverable_leak_check();
    printf("%d %d %d\n", before, after, __lsan_do_recoverable_leak_check());
}

static void early_check(void) {
    if (number_argument() != 0)
        lose((size_t)number_argument());
    __lsan_do_leak_check();
    lose(100);
    say("carried on");
}

static void turn_off(void) {
    is_turned_off = 1;
    lose(40);
}

NOINLINE void lose_knowingly(void) {
    lose(100);
    __asm__ volatile("");
}

static void default_suppressions(void) {
    lose_knowingly();
    lose(40);
}

MAIN(CASE(disable), CASE(ignore_object), CASE(ignore_and_free), CASE(root_regions),
     CASE(recoverable_check), CASE(early_check), CASE(turn_off), CASE(default_suppressions))

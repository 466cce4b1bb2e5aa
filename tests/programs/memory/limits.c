// Programs that live within a limit on locked memory or on addresses.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "host/steps.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static void *volatile kept[20000];

static void *written(size_t size) {
    void *block = malloc(size);
    assert(block);
    return memset(block, 1, size);
}

static void *map(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED ? start : NULL;
}

// The kernel refuses to invalidate a locked page.
static bool is_locked(const void *address) {
    uintptr_t page = (uintptr_t)address & -(uintptr_t)getpagesize();
    return msync((void *)page, 1, MS_INVALIDATE) != 0 && errno == EBUSY;
}

static void use_every_size(size_t first) {
    for (size_t size = 16, i = first; size < 100 * KIB; size += size / 4, i++) {
        kept[i] = written(size);
    }
}

static void require_locked_blocks(size_t first) {
    for (size_t i = first; kept[i]; i++) {
        assert(is_locked(kept[i]));
    }
}

static void use_the_rest_of_the_limit(void) {
    char local = 0;
    assert(is_locked(&local) && is_locked((void *)kept));
    void *mapping = map(3 * MIB);
    assert(mapping && is_locked(mapping) && !map(8 * MIB));
}

static void lock_first(void) {
    assert(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    use_every_size(0);
    require_locked_blocks(0);
    use_the_rest_of_the_limit();
    lose(40);
}

static void lock_later(void) {
    use_every_size(0);
    assert(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    require_locked_blocks(0);
    use_the_rest_of_the_limit();
    lose(40);
}

static void lock_then_drop_privileges(void) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0 || setuid(65534) != 0) {
        exit(NOT_PERMITTED);
    }
    use_every_size(0);
    require_locked_blocks(0);
    use_the_rest_of_the_limit();
    lose(40);
}

static void lock_only_the_present(void) {
    kept[0] = written(100);
    assert(mlockall(MCL_CURRENT) == 0);
    assert(is_locked(kept[0]) && !is_locked(written(20 * MIB)) && !is_locked(map(20 * MIB)));
    assert(munlockall() == 0 && !is_locked(kept[0]));
}

static void churn_all_sizes(void) {
    for (size_t i = 0; i < 100000; i++) {
        free(written(1 + i * 7919 % (i % 100 ? 2 * KIB : 200 * KIB)));
    }
}

static void *do_nothing(void *) {
    return NULL;
}

static void lock_and_churn(void) {
    assert(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KIB);
    churn_all_sizes();
    pthread_t thread;
    assert(pthread_create(&thread, &attributes, do_nothing, NULL) == 0);
    pthread_join(thread, NULL);
    use_the_rest_of_the_limit();
    lose(40);
}

static void lock_too_much(void) {
    void *mapping = map(16 * MIB);
    assert(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && !is_locked(mapping));
    assert(mlockall(0) == -1 && errno == EINVAL);
}

static long locked_kib(void) {
    static char status[16 * KIB];
    int file = open("/proc/self/status", O_RDONLY);
    assert(read(file, status, sizeof status - 1) > 0 && close(file) == 0);
    return strtol(strstr(status, "VmLck:") + strlen("VmLck:"), NULL, 10);
}

static void lock_and_fork(void) {
    assert(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    locked_kib(); // binding its calls may grow the stack
    long locked = locked_kib();
    if (fork() == 0) {
        _exit(is_locked(written(20 * MIB)));
    }
    int status;
    assert(wait(&status) > 0 && status == 0 && locked_kib() == locked);
}

// Prints how many KiB the program can still map by itself.
static void print_room(void) {
    size_t total = 0;
    for (size_t size = 1024 * MIB; size >= 64 * KIB; size /= 2) {
        total += map(size) ? size : 0;
    }
    dprintf(STDOUT_FILENO, "%zu\n", total / KIB);
}

static void room_beside_a_small_heap(void) {
    use_every_size(0);
    print_room();
}

static void room_after_freeing(void) {
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < 20000; i++) {
            kept[i] = written(i % 10000 ? 2 * KIB : 10 * MIB);
        }
        for (size_t i = 0; i < 20000; i++) {
            free(kept[i]);
        }
    }
    print_room();
}

static void room_beside_medium_blocks(void) {
    for (size_t i = 0; i < 1000; i++) {
        assert((kept[i] = malloc((size_t)number_argument())));
    }
    print_room();
}

// The old block and the new would not fit side by side.
static void grow_one_block(void) {
    char *block = NULL;
    for (size_t size = 4 * MIB; size <= 112 * MIB; size += 4 * MIB) {
        assert((block = realloc(block, size)));
        block[size - 1] = (char)(size / MIB);
        for (size_t end = 4 * MIB; end < size; end += 4 * MIB) {
            assert(block[end - 1] == (char)(end / MIB));
        }
    }
    free(block);
}

MAIN(CASE(lock_first), CASE(lock_later), CASE(lock_then_drop_privileges),
     CASE(lock_only_the_present), CASE(lock_and_churn), CASE(lock_too_much), CASE(lock_and_fork),
     CASE(room_beside_a_small_heap), CASE(room_after_freeing), CASE(room_beside_medium_blocks),
     CASE(grow_one_block))

// Runs into the system's limits. Each case loses 40 bytes and no more.
#include <sys/mman.h>
#include <sys/resource.h>

#include "steps.h"

#define MIB ((size_t)1 << 20)

static void *volatile global;

__attribute__((constructor)) static void lose_first(void) {
    lose(40);
}

// Keeps all that it gets, so that the report has no memory left to use. Returns the MiB.
static size_t take_everything(void) {
    size_t total = 0;
    for (size_t size = MIB; size >= 16; size /= 4) {
        for (void **block; (block = malloc(size)); global = block, total += size)
            *block = global;
        assert(errno == ENOMEM);
    }
    return total / MIB;
}

static void exhaust(void) {
    puts("MiB:");
    printf("%zu\n", take_everything());
}

static void lower_the_limit(void) {
    churn();
    global = calloc(1, 100 * MIB);
    assert(setrlimit(RLIMIT_AS, &(struct rlimit){MIB, MIB}) == 0);
    take_everything();
}

static void exhaust_with_small_blocks(void) {
    for (void **block; (block = malloc(64)); global = block)
        *block = global;
}

static void exhaust_and_abort(void) {
    take_everything();
    abort();
}

static void fragment(void) {
    static void *blocks[200000];
    for (size_t i = 0; i < 200000; i++)
        assert((blocks[i] = malloc((size_t)number_argument())));
    for (size_t i = 0; i < 200000; i += 2)
        free(blocks[i]);
    printf("%ld\n", mapping_count());
}

static void use_up_the_mappings(void) {
    size_t page = (size_t)getpagesize();
    for (long count = 0;; count++) {
        require(count < 300000);
        int access = count % 2 ? PROT_READ : PROT_NONE; // so that neighbours do not merge
        if (mmap(NULL, page, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            break;
    }
    for (void **block; (block = malloc(8 * MIB)); global = block)
        *block = global;
    assert(errno == ENOMEM);
}

static void lock_memory(void) {
    require(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    for (size_t size = 4096; size <= 16 * MIB; size *= 2)
        for (int turn = 0; turn < 3; turn++) {
            char *block = calloc(1, size);
            require(block != NULL);
            assert(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
            free(memset(block, 0xFF, size));
        }
    printf("%ld\n", resident_kib());
}

static void *protected_block(size_t pages, int access) {
    size_t size = pages * (size_t)getpagesize();
    void *block = valloc(size);
    assert(mprotect(block, size, access) == 0);
    return block;
}

static void protect_blocks(void) {
    static void *volatile blocks[3];
    blocks[0] = protected_block(1, PROT_NONE);
    blocks[1] = protected_block(1000, PROT_NONE);
    blocks[2] = protected_block(1, PROT_READ);
}

// As a JIT or a keeper of secrets does: whole pages, whatever else lies on them.
static void protect_a_block_with_its_wall(void) {
    global = valloc(100);
    assert(mprotect(global, 100, PROT_NONE) == 0);
}

#define GUARD_INSTALL 102 // madvise has it from Linux 6.13 on

// The second of three pages faults, and the third holds the only pointer to a block.
static void *with_a_guard_marker(char *pages) {
    size_t page = (size_t)getpagesize();
    pages[0] = 1;
    require(madvise(pages + page, page, GUARD_INSTALL) == 0);
    *(void *volatile *)(pages + 2 * page) = malloc(1000);
    return pages;
}

static void mark_guards_in_a_mapping(void) {
    with_a_guard_marker(
        mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void mark_guards_in_a_block(void) {
    global = with_a_guard_marker(valloc((size_t)number_argument() * (size_t)getpagesize()));
}

static void map_awkward_roots(void) {
    int file = memfd_create("short", 0);
    assert(ftruncate(file, 100) == 0);
    const int sharing[] = {MAP_SHARED, MAP_PRIVATE};
    for (size_t i = 0; i < 2; i++)
        assert(mmap(NULL, MIB, PROT_READ | PROT_WRITE, sharing[i], file, 0) != MAP_FAILED);
    void *volatile *vast = mmap(NULL, 64 * MIB << 10, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(vast != MAP_FAILED);
    vast[(size_t)1 << 32] = malloc(1000);
}

// Each bit of the path chooses one of two calls.
NOINLINE static void wander(unsigned long path, int steps) {
    if (steps == 0) {
        free(malloc(8));
    } else if (path & 1) {
        __asm__ volatile("nop"); // before the call too, or clang merges the two
        wander(path >> 1, steps - 1);
        __asm__ volatile("nop");
    } else {
        wander(path >> 1, steps - 1);
        __asm__ volatile("nop; nop");
    }
    __asm__ volatile("");
}

static void distinct_stacks(void) {
    for (long path = 0; path < number_argument(); path++)
        wander((unsigned long)path, 21);
}

static void churn_tiny_blocks(void) {
    for (long i = number_argument(); i > 0; i--)
        free(malloc(4));
    printf("%ld\n", resident_kib());
}

MAIN(CASE(exhaust), CASE(lower_the_limit), CASE(exhaust_with_small_blocks), CASE(exhaust_and_abort),
     CASE(fragment), CASE(use_up_the_mappings), CASE(lock_memory), CASE(protect_blocks),
     CASE(protect_a_block_with_its_wall), CASE(mark_guards_in_a_mapping),
     CASE(mark_guards_in_a_block), CASE(map_awkward_roots), CASE(distinct_stacks),
     CASE(churn_tiny_blocks))

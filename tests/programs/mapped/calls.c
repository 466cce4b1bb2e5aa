// Maps memory in each of the ways that there are. Sizes are in units of 64 KiB, which is a whole
// number of pages everywhere.
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define UNIT ((size_t)65536)
#define USABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

// Each use is a site of its own, named after the function.
#define MAPPER(name, protection, flags)                                                            \
    NOINLINE static char *name(void *place, size_t units) {                                        \
        char *start = mmap(place, units * UNIT, protection, ANONYMOUS | (flags), -1, 0);           \
        assert(start != MAP_FAILED);                                                               \
        return start;                                                                              \
    }

MAPPER(first, USABLE, 0)
MAPPER(second, USABLE, MAP_NORESERVE)
MAPPER(reserve, PROT_NONE, MAP_NORESERVE)
MAPPER(lay_over, USABLE, MAP_FIXED)

void *volatile kept[8];

static void nothing(void) {
    assert(mmap(NULL, 0, USABLE, ANONYMOUS, -1, 0) == MAP_FAILED && errno == EINVAL);
    errno = EDOM;
    assert(munmap(first(NULL, 3), 3 * UNIT) == 0 && errno == EDOM);
    free(malloc(100 * UNIT));
}

static void partial(void) {
    char *start = kept[0] = first(NULL, 10);
    assert(munmap(start + 1, UNIT) == -1 && errno == EINVAL);
    munmap(start, UNIT);
    munmap(start + 4 * UNIT, 2 * UNIT);
    munmap(start + 9 * UNIT, UNIT);
    munmap(start + 4 * UNIT, UNIT);
}

static void fixed(void) {
    char *start = kept[0] = reserve(NULL, 100);
    lay_over(start + 10 * UNIT, 5);
    lay_over(start + 12 * UNIT, 8);
}

NOINLINE static char *remap(char *start, size_t units, size_t new_units, int flags, char *place) {
    start = mremap(start, units * UNIT, new_units * UNIT, flags, place);
    assert(start != MAP_FAILED);
    return start;
}

static void remapped(void) {
    kept[0] = remap(first(NULL, 2), 2, 50, MREMAP_MAYMOVE, NULL);
    kept[1] = second(NULL, 6);
    kept[2] = reserve(NULL, 10);
    remap(kept[1], 2, 3, MREMAP_MAYMOVE | MREMAP_FIXED, kept[2]);
    assert(mremap(kept[0], UNIT, 0, 0) == MAP_FAILED && errno == EINVAL);
}

static void moved_break(void) {
    char *start = sbrk(0);
    assert(sbrk(3 * UNIT) == start && sbrk(100) != MAP_FAILED);
    assert(sbrk(INTPTR_MAX) == MAP_FAILED && errno == ENOMEM);
    assert(sbrk(-(intptr_t)UNIT - 100) != MAP_FAILED);
    assert(brk(start + 6 * UNIT) == 0 && brk(start + 5 * UNIT) == 0);
}

static void by_number(void) {
    long start = syscall(SYS_mmap, NULL, 4 * UNIT, USABLE, ANONYMOUS, -1, 0);
    assert(syscall(SYS_munmap, start, UNIT) == 0);
    assert(syscall(SYS_munmap, start + 1, UNIT) == -1 && errno == EINVAL);
    kept[0] = (void *)syscall(SYS_mremap, start + 3 * UNIT, UNIT, 7 * UNIT, MREMAP_MAYMOVE);
    long end = syscall(SYS_brk, 0);
    assert(syscall(SYS_brk, end + UNIT) == end + (long)UNIT);
    kept[1] = mmap64(NULL, 1, USABLE, ANONYMOUS, -1, 0);
}

static void resident(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    kept[0] = memset(first(NULL, 8), 1, 3 * UNIT);
    kept[1] = memset(second(NULL, 8), 1, 8 * UNIT);
    madvise(kept[1], 6 * UNIT, MADV_DONTNEED);
    kept[2] = reserve(NULL, 16384);
    // The file's pages are in memory, but are not this process's until it touches them.
    int file = memfd_create("file", 0);
    assert(write(file, kept[0], 2 * UNIT) == 2 * UNIT);
    kept[3] = mmap(NULL, 2 * UNIT, PROT_READ, MAP_SHARED, file, 0);
}

// Those of `first` can be reached, and those of `second` cannot.
NOINLINE static void point(void) {
    kept[0] = first(NULL, 1) + 100;
    void **block = kept[1] = malloc(sizeof *block);
    void **chain = *block = first(NULL, 1);
    *chain = first(NULL, 1);

    void **volatile lost = malloc(sizeof *lost);
    *lost = second(NULL, 1);
    lost = NULL;
    void **ring = (void **)second(NULL, 1);
    *ring = second(NULL, 1);
    *(void **)*ring = ring;
    ring[1] = malloc(24); // which is not lost, as under Valgrind
}

static void pointed(void) {
    point();
    munmap(reserve(NULL, 1), UNIT); // takes the place of what `point` left in the registers
}

static void forked(void) {
    char *inherited = kept[0] = first(NULL, 4);
    if (fork() == 0) {
        munmap(inherited, UNIT);
        kept[1] = second(NULL, 2);
        kept[2] = first(NULL, 1);
        exit(0);
    }
    assert(wait(NULL) > 0);
}

// The child's mapping is in the memory that it shares with its parent.
static void vforked(void) {
    if (vfork() == 0) {           // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        kept[0] = first(NULL, 2); // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
}

// Puddle needs more memory for its records meanwhile, and must not take it from the gap.
static void gap(void) {
    const size_t pieces = 8000;
    size_t page = (size_t)getpagesize();
    char *start = reserve(NULL, 2 * pieces * page / UNIT);
    munmap(start, 2 * pieces * page);
    for (size_t i = 0; i < 2 * pieces; i++) {
        char *place = start + i * page;
        assert(mmap(place, page, PROT_NONE, ANONYMOUS, -1, 0) == place);
    }
}

// The kernel joins these, so its limit on mappings does not apply.
static void many(void) {
    const size_t count = 200000;
    size_t page = (size_t)getpagesize();
    for (size_t i = 0; i < count; i++) {
        char *start = mmap(NULL, 2 * page, PROT_NONE, ANONYMOUS, -1, 0);
        assert(start != MAP_FAILED && munmap(start, page) == 0);
    }
}

static void growing(void) {
    kept[0] = second(NULL, 400);
    for (int i = 0; i < 130; i++) {
        first(NULL, 1);
        munmap(reserve(NULL, 2), 2 * UNIT);
        usleep(10000);
    }
}

// Maps one more unit for each line of its input, and answers each.
static void on_request(void) {
    for (char line[16]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        kept[0] = memset(first(NULL, 1), 1, UNIT);
        puts("mapped");
    }
}

int main(int, char **argv) {
    static const Case cases[] = {CASE(nothing),     CASE(partial),   CASE(fixed),    CASE(remapped),
                                 CASE(moved_break), CASE(by_number), CASE(resident), CASE(pointed),
                                 CASE(forked),      CASE(vforked),   CASE(gap),      CASE(many),
                                 CASE(growing),     CASE(on_request)};
    return RUN_CASE(cases, argv);
}

// What one thread may expect of its blocks. Every case passes under glibc too.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

#include "allocators.h"
#include "cases.h"

static void too_large(void) {
    for (size_t step = 0; step < 16384; step++) {
        const size_t sizes[] = {SIZE_MAX - step, (size_t)PTRDIFF_MAX + 1 + step,
                                ((step + 1) << 50) - 1 - step % 16};
        free(malloc(16));
        for (int call = 0; call < CALLS; call++)
            for (size_t i = 0; i < 3; i++) {
                errno = 0;
                assert(!allocate(call, (size_t)8 << step % 10, sizes[i]) && errno == ENOMEM);
            }
    }
}

static void calloc_after_dirt(void) {
    unsigned seed = 1;
    static void *blocks[500];
    for (size_t i = 0; i < 50000; i++) {
        void **block = &blocks[random_below(&seed, 500)];
        size_t size = random_size(&seed);
        free(*block);
        *block = calloc(size, 1);
        assert(*block && is_all(*block, 0, size));
        memset(*block, 0xff, size);
    }
    for (size_t i = 0; i < 500; i++)
        free(blocks[i]);
}

static void random_calls(void) {
    unsigned seed = 2;
    static struct {
        char *bytes;
        size_t size;
    } blocks[256];
    for (size_t turn = 0; turn < 60000; turn++) {
        size_t i = random_below(&seed, 256), size = random_size(&seed) + 1;
        assert(is_all(blocks[i].bytes, (int)i, blocks[i].size));
        if (random_below(&seed, 2)) {
            blocks[i].bytes = realloc(blocks[i].bytes, size);
            assert((uintptr_t)blocks[i].bytes % 16 == 0);
            assert(is_all(blocks[i].bytes, (int)i, size < blocks[i].size ? size : blocks[i].size));
        } else {
            int call = (int)random_below(&seed, CALLS);
            size_t alignment = (size_t)8 << random_below(&seed, 15);
            free(blocks[i].bytes);
            blocks[i].bytes = allocate(call, alignment, size);
            assert((uintptr_t)blocks[i].bytes % promised_alignment(call, alignment) == 0);
        }
        blocks[i].size = malloc_usable_size(blocks[i].bytes);
        assert(blocks[i].size >= size);
        memset(blocks[i].bytes, (int)i, blocks[i].size);
        if (turn % 10000 == 0)
            malloc_trim(0);
    }
    for (size_t i = 0; i < 256; i++)
        free(blocks[i].bytes);
}

static void empty_blocks_are_distinct(void) {
    for (int call = 0; call < CALLS; call++) {
        void *one = allocate(call, 64, 0), *other = allocate(call, 64, 0);
        assert(one && other && one != other);
        free(one);
        free(other);
    }
}

static void libc_allocates(void) {
    static char text[300000];
    memset(text, 'x', sizeof text);
    FILE *stream = fmemopen(text, sizeof text, "r");
    char *line = NULL;
    size_t room = 0;
    assert(getline(&line, &room, stream) == sizeof text && is_all(line, 'x', sizeof text));
    fclose(stream);
    free(line);
    free(strdup("libc's"));
    free(realpath("/", NULL));
}

static void internal_names(void) {
    void *(*libc_malloc)(size_t) = dlsym(RTLD_DEFAULT, "__libc_malloc");
    void *(*libc_calloc)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_calloc");
    void *(*libc_realloc)(void *, size_t) = dlsym(RTLD_DEFAULT, "__libc_realloc");
    void *(*libc_memalign)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_memalign");
    void (*libc_free)(void *) = dlsym(RTLD_DEFAULT, "__libc_free");
    free(libc_malloc(10));
    free(libc_calloc(10, 10));
    free(libc_memalign(64, 10));
    libc_free(libc_realloc(malloc(10), 5000));
}

// At the limit on mappings, an munmap that would split one fails, and must not show in errno.
static void free_at_the_mapping_limit(void) {
    if (strverscmp(gnu_get_libc_version(), "2.33") < 0)
        exit(77); // its own free does not keep errno
    void *blocks[8];
    for (size_t i = 0; i < 8; i++)
        blocks[i] = malloc(40 << 20);
    size_t page = (size_t)getpagesize(), length = page << 21, offset = 0;
    char *area = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(area != MAP_FAILED);
    while (offset < length && mprotect(area + offset, page, PROT_READ) == 0)
        offset += 2 * page;
    for (size_t i = 0; i < 8; i++) {
        errno = EDOM;
        free(blocks[i * 3 % 8]);
        assert(errno == EDOM);
    }
    munmap(area, length);
}

int main(int argc, char **argv) {
    (void)argc;
    const Case cases[] = {CASE(too_large),
                          CASE(calloc_after_dirt),
                          CASE(random_calls),
                          CASE(empty_blocks_are_distinct),
                          CASE(libc_allocates),
                          CASE(internal_names),
                          CASE(free_at_the_mapping_limit)};
    return RUN_CASE(cases, argv);
}

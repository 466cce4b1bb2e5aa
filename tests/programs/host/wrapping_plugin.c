// Another preload, of the kind that allocates in its constructor and inside its wrappers.
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/types.h>
#include <time.h>

static void *table;

__attribute__((constructor)) static void start(void) {
    table = calloc(1, 1000);
}

__attribute__((destructor)) static void finish(void) {
    free(table);
}

static void *next(const char *name) {
    free(calloc(1, 1 << 20));
    return dlsym(RTLD_NEXT, name);
}

#define WRAP(Result, name, parameters, ...)                                                        \
    Result name parameters {                                                                       \
        return ((typeof(name) *)next(#name))(__VA_ARGS__);                                         \
    }

typedef int Visitor(struct dl_phdr_info *module, size_t size, void *context);

WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset), at, size,
     access, flags, file, offset)
WRAP(int, munmap, (void *at, size_t size), at, size)
WRAP(int, open, (const char *path, int flags, mode_t mode), path, flags, mode)
WRAP(int, clock_gettime, (clockid_t clock, struct timespec *now), clock, now)
WRAP(int, dl_iterate_phdr, (Visitor * visit, void *context), visit, context)

// Loses one block by each way in which Valgrind's stacks and Puddle's are known to differ.
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define CALL __attribute__((noinline, used)) static void

static void *volatile sink;
static volatile size_t size = 24;

static inline void lose(void *block) {
    sink = block;
    sink = NULL;
}

CALL wipe_stack(void) {
    char dead[1 << 15];
    explicit_bzero(dead, sizeof dead);
}

#define LOSES(name, expression)                                                                    \
    CALL name(void) {                                                                              \
        lose(expression);                                                                          \
    }

LOSES(by_malloc, malloc(size))
LOSES(by_calloc, calloc(1, size))
LOSES(by_fresh_realloc, realloc(sink, size))
LOSES(by_growing_realloc, realloc(malloc(1), size))
LOSES(by_fresh_reallocarray, reallocarray(sink, 2, size))
LOSES(by_growing_reallocarray, reallocarray(malloc(1), 2, size))
LOSES(by_memalign, memalign(64, size))
LOSES(by_aligned_alloc, aligned_alloc(64, 64))
LOSES(by_valloc, valloc(size))
LOSES(by_strdup, strdup("text"))
LOSES(by_strndup, strndup("text", 2))
LOSES(by_wcsdup, wcsdup(L"text"))
LOSES(by_realpath, realpath("/usr/bin", NULL))
LOSES(by_canonicalize, canonicalize_file_name("/usr/bin"))
LOSES(by_opendir, opendir("/"))

CALL by_posix_memalign(void) {
    if (posix_memalign((void **)&sink, 64, size) == 0)
        sink = NULL;
}

CALL by_asprintf(void) {
    if (asprintf((char **)&sink, "%zu", size) > 0)
        sink = NULL;
}

CALL by_getline(void) {
    FILE *file = fopen("/dev/null", "r");
    size_t capacity = 0;
    if (getline((char **)&sink, &capacity, file) < 0)
        sink = NULL;
    fclose(file);
}

CALL by_glob(void) {
    static glob_t found;
    glob("/us*", 0, NULL, &found);
    *(char **volatile *)&found.gl_pathv = NULL;
}

// The library is found by a link, in a folder that is often a link too.
CALL by_stripped_library(void) {
    void *(*open_file)(const char *, const char *) = dlsym(dlopen("libz.so.1", RTLD_NOW), "gzopen");
    lose(open_file("/dev/null", "r"));
}

// The compiler makes a copy of this for the constant, and gives its name a suffix.
__attribute__((noinline)) static void cloned(size_t extra, int unused) {
    (void)unused;
    lose(malloc(size + extra));
}

static void *on_thread(void *unused) {
    lose(malloc(size));
    return unused;
}

static void in_handler(int number) {
    lose(malloc(size + (size_t)number));
}

static int in_callback(const void *one, const void *other) {
    lose(malloc(size));
    return one < other;
}

static void in_once(void) {
    lose(malloc(size));
}

static void at_exit(void) {
    lose(malloc(size));
    wipe_stack();
}

__attribute__((constructor)) static void in_constructor(void) {
    lose(malloc(size));
    wipe_stack();
}

__attribute__((destructor)) static void in_destructor(void) {
    lose(malloc(size));
    wipe_stack();
}

int main(void) {
    static void (*const volatile calls[])(void) = {by_malloc,
                                                   by_calloc,
                                                   by_fresh_realloc,
                                                   by_growing_realloc,
                                                   by_fresh_reallocarray,
                                                   by_growing_reallocarray,
                                                   by_memalign,
                                                   by_aligned_alloc,
                                                   by_valloc,
                                                   by_strdup,
                                                   by_strndup,
                                                   by_wcsdup,
                                                   by_realpath,
                                                   by_canonicalize,
                                                   by_opendir,
                                                   by_posix_memalign,
                                                   by_asprintf,
                                                   by_getline,
                                                   by_glob,
                                                   by_stripped_library};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        calls[i]();
    cloned(3, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, on_thread, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    qsort((char[]){1, 2}, 2, 1, in_callback);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, in_once);
    atexit(at_exit);
    wipe_stack();
}

// Loads a runtime that pools, and uses it: embedder now|lazy|deep LIBRARY CASE [CODE]
// It declares what it needs itself, so that it builds without any runtime's headers.
#include <assert.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *library;

static void *find(const char *name) {
    void *address = dlsym(library, name);
    assert(address != NULL);
    return address;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are types
#define CALL(Result, name, Parameters) ((Result(*) Parameters)find(name))

// Keeps one list cell, and drops `count` of them.
__attribute__((noinline)) static void drop_cells(int count) {
    static void *volatile kept;
    kept = CALL(void *, "g_list_prepend", (void *, void *))(kept, NULL);
    for (int i = 0; i < count; i++) {
        CALL(void *, "g_list_prepend", (void *, void *))(NULL, NULL);
    }
    const char *seen = CALL(const char *, "g_getenv", (const char *))("G_SLICE");
    printf("%s %s\n", seen != NULL ? seen : "unset", getenv("G_SLICE") != NULL ? "set" : "unset");
}

// An isolated interpreter ignores the environment.
static void run_python(const char *code) {
    typedef struct {
        uintptr_t words[4];
    } Status;
    static uintptr_t config[1024];
    CALL(void, "PyConfig_InitIsolatedConfig", (void *))(config);
    CALL(Status, "Py_InitializeFromConfig", (void *))(config);
    CALL(void, "PyConfig_Clear", (void *))(config);
    int failed = CALL(int, "PyRun_SimpleString", (const char *))(code);
    assert(!failed);
    CALL(void, "Py_Finalize", (void))();
}

// Drops `count` blocks of 40 bytes within a request.
static void run_php(int count) {
    int failed = CALL(int, "php_embed_init", (int, char **))(0, NULL);
    assert(!failed);
    for (int i = 0; i < count; i++) {
        CALL(void *, "_emalloc", (size_t))(40);
    }
    CALL(void, "php_embed_shutdown", (void))();
}

int main(int, char **words) {
    int how = strcmp(words[1], "lazy") == 0   ? RTLD_LAZY
              : strcmp(words[1], "deep") == 0 ? RTLD_NOW | RTLD_DEEPBIND
                                              : RTLD_NOW;
    library = dlopen(words[2], how | RTLD_GLOBAL);
    if (library == NULL) {
        return 77;
    }
    if (strcmp(words[3], "glib") == 0) {
        drop_cells(atoi(words[4]));
    } else if (strcmp(words[3], "php") == 0) {
        run_php(atoi(words[4]));
    } else {
        for (char **code = words + 4; *code != NULL; code++) {
            run_python(*code);
        }
    }
}

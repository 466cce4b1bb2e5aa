// Usage: embedding LIBRARY CODE. Loads CPython, runs the code and ends it; starts it anew under
// another pthread key; and then does it all again after unloading the library.
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static void run_code(void *library, const char *code) {
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    assert(((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(code) == 0);
    ((void (*)(void))dlsym(library, "Py_Finalize"))();

    pthread_key_t key; // the one that CPython has just given up
    assert(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, (void *)8) == 0);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    for (int turn = 0; turn < 2; turn++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
        assert(library != NULL);
        run_code(library, argv[2]);
        run_code(library, argv[2]);
        size_t page = (size_t)dlsym(library, "_PyRuntime") & ~(size_t)0xFFFF;
        dlclose(library);
        // The library must find another place, and its old variables cannot be read.
        void *filler = mmap((void *)page, 0x10000, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert(filler != MAP_FAILED);
        free(malloc(1));
    }
}

// A host with no C++ of its own. Usage: plugin_host keep|close|lazy PLUGIN...
// It calls each plug-in's `make`, and hands the result to its `drop`.
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], strcmp(argv[1], "lazy") == 0 ? RTLD_LAZY : RTLD_NOW);
        assert(plugin);
        void *(*make)(void) = dlsym(plugin, "make");
        void (*drop)(void *) = dlsym(plugin, "drop");
        drop(make());
        if (strcmp(argv[1], "close") == 0)
            dlclose(plugin);
    }
}

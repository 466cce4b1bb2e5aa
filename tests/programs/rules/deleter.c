// Loads ./plugin.so, then deletes or replaces both that and ./app, which is this program.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEEP_OLD_MAPPING = 4 }; // MREMAP_DONTUNMAP

static int probe_kernel(const char *path) {
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
    return mremap(page, size, size, MREMAP_MAYMOVE | KEEP_OLD_MAPPING, NULL) == MAP_FAILED;
}

int main(int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], "probe") == 0)
        return probe_kernel(argv[0]);
    void (*entry)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_entry");
    int failed = strcmp(argv[1], "delete") == 0
                     ? unlink("plugin.so") | unlink("app")
                     : rename("plugin.so.new", "plugin.so") | rename("app.new", "app");
    entry();
    return failed;
}

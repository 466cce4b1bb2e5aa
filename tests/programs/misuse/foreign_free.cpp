// foreign_free RELEASE stack|static|code|inaccessible|ADDRESS
#include <sys/mman.h>

#include "blocks.hpp"

int main(int, char **argv) {
    alignas(16) static char global[64];
    alignas(16) char local[64];
    Name place = argv[2];
    void *pointer = reinterpret_cast<void *>(strtoul(argv[2], nullptr, 16));
    if (place == "stack")
        pointer = local;
    else if (place == "static")
        pointer = global;
    else if (place == "code")
        pointer = reinterpret_cast<void *>(survived);
    else if (place == "inaccessible")
        pointer = mmap(nullptr, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    release(argv[1], pointer);
    return survived();
}

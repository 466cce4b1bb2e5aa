// double_free OBTAIN FIRST-RELEASE SECOND-RELEASE SIZE [thread]
#include <thread>

#include "blocks.hpp"

int main(int argc, char **argv) {
    size_t size = atol(argv[4]);
    char *block = obtain(argv[1], size);
    if (argc > 5)
        std::thread(discard, argv[2], block).join();
    else
        discard(argv[2], block);
    release(argv[3], block);

    // Had the second release been accepted, one slot could now be handed out twice.
    static char *blocks[64];
    for (int i = 0; i < 64; i++)
        *(blocks[i] = obtain("malloc", size)) = static_cast<char>(i);
    for (int i = 0; i < 64; i++)
        if (*blocks[i] != i)
            abort();
    return survived();
}

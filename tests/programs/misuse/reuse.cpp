// reuse SIZE
// Prints the fewest frees that came between a block's own and the reuse of its address.
#include <algorithm>

#include "blocks.hpp"

int main(int, char **argv) {
    enum { TURNS = 20000 };
    static void *history[TURNS];
    long fewest = TURNS;
    for (long turn = 0; turn < TURNS; turn++) {
        release("free", history[turn] = obtain("malloc", atol(argv[1])));
        for (long between = 0; between < std::min(fewest, turn); between++)
            if (history[turn - 1 - between] == history[turn])
                fewest = between;
    }
    printf("%ld\n", fewest);
}

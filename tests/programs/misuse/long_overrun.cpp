// Runs from one block across a hundred neighbours, live and freed, and then uses the heap hard.
#include <algorithm>
#include <cassert>
#include <utility>

#include "blocks.hpp"

int main() {
    enum { COUNT = 400, SIZE = 40 };
    static char *blocks[COUNT];
    for (char *&block : blocks)
        block = obtain("malloc", SIZE);
    std::sort(blocks, blocks + COUNT);
    char **run = std::min_element(blocks, blocks + COUNT - 100, [](char *&one, char *&other) {
        return (&one)[100] - one < (&other)[100] - other;
    });
    for (int i = 1; i < 100; i += 2)
        discard("free", std::exchange(run[i], nullptr));
    memset(run[0], 'x', run[100] - run[0]);
    for (char *block : blocks)
        release("free", block);

    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < COUNT; i++)
            memset(blocks[i] = obtain("malloc", SIZE), i, SIZE);
        for (int i = 0; i < COUNT; i++) {
            assert(std::count(blocks[i], blocks[i] + SIZE, static_cast<char>(i)) == SIZE);
            release("free", blocks[i]);
        }
    }
    return survived();
}

// Gives delete a block from new[].
#include <new>

extern "C" void *make() {
    return operator new[](8);
}

extern "C" void drop(void *block) {
    operator delete(block);
}

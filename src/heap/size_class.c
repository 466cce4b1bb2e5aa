#include "heap/size_class.h"

#define EVEN_CLASSES 32
#define STEPS_PER_DOUBLING 8

uint8_t size_class_table[LARGEST_STRIDE / BLOCK_ALIGNMENT + 1];

size_t size_class_stride(unsigned size_class) {
    if (size_class < EVEN_CLASSES) {
        return (size_class + 1) * BLOCK_ALIGNMENT;
    }
    unsigned beyond = size_class - EVEN_CLASSES;
    size_t power = (EVEN_CLASSES * BLOCK_ALIGNMENT) << (beyond / STEPS_PER_DOUBLING);
    return power + power / STEPS_PER_DOUBLING * (beyond % STEPS_PER_DOUBLING + 1);
}

unsigned size_class_medium(size_t bytes) {
    unsigned size_class = size_class_for(LARGEST_STRIDE);
    while (size_class_stride(size_class) < bytes) {
        size_class++;
    }
    return size_class;
}

void size_classes_start(size_t smallest_stride) {
    size_t entry = 0;
    unsigned first = (unsigned)(smallest_stride / BLOCK_ALIGNMENT - 1);
    for (unsigned size_class = first; entry < COUNT_OF(size_class_table); size_class++) {
        for (size_t last = size_class_stride(size_class) / BLOCK_ALIGNMENT; entry <= last;
             entry++) {
            size_class_table[entry] = (uint8_t)size_class;
        }
    }
}

#include "base/sort.h"

static bool precedes(Ranked left, Ranked right) {
    return left.key != right.key ? left.key < right.key : left.value < right.value;
}

static void sift_down(Ranked *heap, size_t count, size_t hole, Ranked item) {
    for (size_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        if (child + 1 < count && precedes(heap[child], heap[child + 1])) {
            child++;
        }
        if (!precedes(item, heap[child])) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = item;
}

void sort_ascending(Ranked *items, size_t count) {
    for (size_t parent = count / 2; parent-- > 0;) {
        sift_down(items, count, parent, items[parent]);
    }
    for (size_t last = count; last-- > 1;) {
        Ranked displaced = items[last];
        items[last] = items[0];
        sift_down(items, last, 0, displaced);
    }
}

static void invert_keys(Ranked *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        items[i].key = ~items[i].key;
    }
}

void sort_descending(Ranked *items, size_t count) {
    invert_keys(items, count);
    sort_ascending(items, count);
    invert_keys(items, count);
}

size_t keep_largest(Ranked *list, size_t count, size_t limit, Ranked item) {
    if (count == limit && (limit == 0 || item.key <= list[count - 1].key)) {
        return count;
    }
    size_t place = count < limit ? count++ : count - 1;
    for (; place > 0 && list[place - 1].key < item.key; place--) {
        list[place] = list[place - 1];
    }
    list[place] = item;
    return count;
}

const Ranked *last_up_to(const Ranked *items, size_t count, uint64_t key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (items[middle].key <= key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low != 0 ? &items[low - 1] : NULL;
}

// Sorting for code that may not call malloc, which qsort does.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Something to order: the key that decides, and what it stands for (usually an index).
typedef struct {
    uint64_t key;
    uint64_t value;
} Ranked;

// Smallest key first; equal keys by value. In place, O(n log n) at worst.
void sort_ascending(Ranked *items, size_t count);

// Largest key first; equal keys by ascending value.
void sort_descending(Ranked *items, size_t count);

// Offers `item` to a list that keeps the `limit` largest keys in descending order, and returns the
// list's new length. Meant for a short list drawn from many candidates.
size_t keep_largest(Ranked *list, size_t count, size_t limit, Ranked item);

// In an ascending list, the last item whose key is at most `key`; or NULL.
const Ranked *last_up_to(const Ranked *items, size_t count, uint64_t key);

#include "cli/names/places.h"

static Place *first_from(Places places, uint64_t address) {
    while (places.first < places.end) {
        Place *middle = places.first + (places.end - places.first) / 2;
        if (middle->address < address) {
            places.first = middle + 1;
        } else {
            places.end = middle;
        }
    }
    return places.first;
}

Places places_within(Places all, uint64_t start, uint64_t end) {
    all.first = first_from(all, start);
    bool is_empty = all.first == all.end || all.first->address >= end;
    all.end = is_empty ? all.first : first_from(all, end);
    return all;
}

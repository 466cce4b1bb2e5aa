// Ordinary C++, whose allocations lie deep within the standard library.
#include <map>
#include <regex>
#include <string>
#include <vector>

#include "cases.h"

using Index = std::map<std::string, std::vector<std::pair<std::string, int>>>;

NOINLINE int fill(int count) {
    std::vector<int> numbers;
    for (int i = 0; i < count; i++)
        numbers.push_back(i); // NOLINT(performance-inefficient-vector-operation): the advice
    return numbers.back();
}

NOINLINE void load_filters() {
    for (int i = 0; i < 20; i++)
        std::regex filter("(x|y)+[a-z]{2}(foo|baz)*");
}

template <class Map> NOINLINE Map *lose_index(const std::string &key) {
    auto *index = new Map;
    (*index)[key].emplace_back(key, 1);
    return index;
}

int main(int argc, char **) {
    int last = 0;
    for (int i = 0; i < 2000; i++)
        last = fill(argc > 1 ? 300 + i : 1000);
    load_filters();
    return lose_index<Index>(std::string(40, 'k'))->empty() || last == 0;
}

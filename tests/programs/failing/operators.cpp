// Asks one form of new for SIZE bytes, with one kind of new handler, and prints what came of it.
// The forms of tcmalloc and mimalloc are there if the program is started with that library.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>
#include <string>

constexpr std::size_t SIZE = 65536;
constexpr std::align_val_t ALIGNMENT{256};

extern "C" {
[[gnu::weak]] void *tc_new(std::size_t);
[[gnu::weak]] void *tc_newarray_aligned(std::size_t, std::align_val_t);
[[gnu::weak]] void *tc_new_nothrow(std::size_t, const std::nothrow_t &);
[[gnu::weak]] void *tc_malloc(std::size_t);
[[gnu::weak]] void *mi_new(std::size_t);
[[gnu::weak]] void *mi_new_aligned_nothrow(std::size_t, std::size_t);
[[gnu::weak]] void *mi_zalloc(std::size_t);
[[gnu::weak]] void *mallocx(std::size_t, int);
}

struct Form {
    void *(*get)();
    void (*put)(void *) = std::free;
};

static void put_one(void *block) {
    operator delete(block);
}

static void put_array(void *block) {
    operator delete[](block);
}

static void put_one_aligned(void *block) {
    operator delete(block, ALIGNMENT);
}

static void put_array_aligned(void *block) {
    operator delete[](block, ALIGNMENT);
}

static Form form_named(const std::string &name) {
    const std::map<std::string, Form> forms = {
        {"new", {[] { return operator new(SIZE); }, put_one}},
        {"array", {[] { return operator new[](SIZE); }, put_array}},
        {"aligned", {[] { return operator new(SIZE, ALIGNMENT); }, put_one_aligned}},
        {"array_aligned", {[] { return operator new[](SIZE, ALIGNMENT); }, put_array_aligned}},
        {"nothrow", {[] { return operator new(SIZE, std::nothrow); }, put_one}},
        {"array_nothrow", {[] { return operator new[](SIZE, std::nothrow); }, put_array}},
        {"aligned_nothrow",
         {[] { return operator new(SIZE, ALIGNMENT, std::nothrow); }, put_one_aligned}},
        {"array_aligned_nothrow",
         {[] { return operator new[](SIZE, ALIGNMENT, std::nothrow); }, put_array_aligned}},
        {"tc_new", {[] { return tc_new(SIZE); }}},
        {"tc_newarray_aligned", {[] { return tc_newarray_aligned(SIZE, ALIGNMENT); }}},
        {"tc_new_nothrow", {[] { return tc_new_nothrow(SIZE, std::nothrow); }}},
        {"tc_malloc", {[] { return tc_malloc(SIZE); }}},
        {"mi_new", {[] { return mi_new(SIZE); }}},
        {"mi_new_aligned_nothrow", {[] { return mi_new_aligned_nothrow(SIZE, 256); }}},
        {"mi_zalloc", {[] { return mi_zalloc(SIZE); }}},
        {"mallocx", {[] { return mallocx(SIZE, 0); }}}};
    return forms.at(name);
}

static void handler_that_returns() {
    std::fputs("handler ", stdout);
}

static void handler_that_throws() {
    std::fputs("handler ", stdout);
    throw std::bad_alloc();
}

static void attempt(Form form) {
    try {
        void *block = form.get();
        std::fputs(block != nullptr ? "block " : "null ", stdout);
        form.put(block);
    } catch (const std::bad_alloc &) {
        std::fputs("bad_alloc ", stdout);
    }
}

int main(int, char **argv) {
    const std::string handler = argv[2];
    std::set_new_handler(handler == "returns"  ? handler_that_returns
                         : handler == "throws" ? handler_that_throws
                                               : nullptr);
    attempt(form_named(argv[1]));
    attempt(form_named(argv[1]));
}

#include "snapshot/wrappers.h"

#include <string.h>

#include "options/pattern.h"
#include "snapshot/vocabulary_names.h"

// Every list here is of words that each end with a space.

// Most C wrappers are at most one word of prefix, a verb, and one of a few endings: xmalloc,
// g_malloc0_n, PyMem_RawRealloc. Asking for more keeps out a program's own test_the_malloc_path.
static const char VERBS[] = "malloc calloc realloc zalloc strdup strndup memdup memalign ";
static const char ENDINGS[] = "0 2 64 z _ _n 0_n array _array zero raw rawnn _usable "
                              "_usable_internal _with_usable _printf _vprintf ";

static const char OTHER_NAMES[] =
    "asprintf vasprintf x*asprintf getline getdelim wcsdup xpalloc xcharalloc x*memdup0 "
    "obstack_* g_try_* g_slice_alloc* g_slice_copy g_strconcat g_vasprintf apr_p*alloc ngx_*alloc "
    "palloc palloc0 luaM_* l_alloc Perl_safesys* PyMem_* PyObject_?alloc "
    "pymalloc_* jv_mem_*alloc* "
    "sqlite3DbMalloc* sqlite3DbStr*Dup dbMallocRawFinish mallocWithAlarm sdsnew sdsnewlen sdsdup "
    "sdsempty sdsMakeRoomFor* rust_*alloc* rdl_*alloc* puddle_pool_alloc puddle_reserve ";

static const char NAMESPACES[] = "std:: __gnu_cxx:: alloc:: core:: <alloc:: <std:: <core:: "
                                 "_ZNSt _ZNKSt _ZSt _ZNSa _ZNSs _ZN9__gnu_cxx _Znw _Zna ";

static const char RUNTIME_MODULES[] = "libc.so libc-2. ld-linux ld-2. libstdc++.so libc++.so ";

// No wrapper's own name is longer.
#define WORD_LIMIT 48

// Removes one of the words from the start of `text`.
static bool take_any(Span *text, const char *words) {
    for (size_t size; *words != '\0'; words += size + 1) {
        size = strcspn(words, " ");
        if (size <= text->size && memcmp(text->start, words, size) == 0) {
            span_skip(text, size);
            return true;
        }
    }
    return false;
}

static bool matches_any(Span text, const char *patterns) {
    for (Span rest = span_of(patterns); rest.size != 0;) {
        if (pattern_matches(span_take_until(&rest, ' '), text)) {
            return true;
        }
    }
    return false;
}

static bool is_named_like_a_wrapper(Span word) {
    char lowered[WORD_LIMIT];
    for (size_t i = 0; i < word.size; i++) {
        lowered[i] = ascii_lower(word.start[i]);
    }
    size_t underscores = 0;
    for (Span rest = {lowered, word.size}; rest.size != 0 && underscores < 2; span_skip(&rest, 1)) {
        Span ending = rest;
        if (strchr("mcrzs", rest.start[0]) != NULL && take_any(&ending, VERBS)) {
            return ending.size == 0 || matches_any(ending, ENDINGS);
        }
        underscores += rest.start[0] == '_';
    }
    return false;
}

// A demangled template starts with its return type: "int* std::copy<int*>(...)".
static const char *skip_return_type(const char *name) {
    const char *start = name;
    int nesting = 0;
    for (const char *at = name; *at != '\0' && (*at != '(' || nesting > 0); at++) {
        nesting += (*at == '<') - (*at == '>');
        if (nesting == 0 && strncmp(at, "operator", strlen("operator")) == 0) {
            break;
        }
        if (*at == ' ' && nesting == 0) {
            start = at + 1;
        }
    }
    return start;
}

bool wrapper_is_function(const char *name) {
    name = skip_return_type(name);
    Span rest = span_of(name);
    if (take_any(&rest, NAMESPACES) || strstr(name, "operator new") != NULL) {
        return true;
    }
    name += strspn(name, "_");
    Span word = {name, strcspn(name, "(.@<")}; // without arguments, ".part.0" or a version
    return word.size <= WORD_LIMIT &&
           (is_named_like_a_wrapper(word) || matches_any(word, OTHER_NAMES));
}

bool wrapper_is_source(const char *file) {
    return strstr(file, "/include/c++/") != NULL || strstr(file, "/rustc/") != NULL;
}

bool wrapper_is_module(const char *path) {
    Span name = span_of(path_base_name(path));
    return take_any(&name, RUNTIME_MODULES);
}

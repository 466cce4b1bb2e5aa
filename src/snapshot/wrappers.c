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
    "sdsempty sdsMakeRoomFor* rust_*alloc* rdl_*alloc* rustc::*alloc* puddle_pool_alloc "
    "puddle_reserve "
    "g_type_create_instance g_object_new* g_hash_table_* g_list_* g_slist_* g_array_* "
    "g_ptr_array_* "
    "g_string_* PyObject_New* PyObject_GC_* PyType_GenericAlloc PyType_AllocNoTrack gc_alloc "
    "talloc_* ";

// The languages' own libraries and well-known containers, demangled and not.
static const char NAMESPACES[] =
    "std:: __gnu_cxx:: boost::container:: boost::unordered:: absl::container_internal:: "
    "llvm::SmallVector QArrayData:: "
    "_ZNSt _ZNKSt _ZZNSt _ZSt _ZNSa _ZNSs _ZN9__gnu_cxx _Znw _Zna _ZN5boost9container "
    "_ZN5boost9unordered _ZN10QArrayData _ZN3std _ZN9hashbrown ";
static const char RUST_CRATES[] = "alloc core std hashbrown ";

static const char LIBRARY_SOURCES[] =
    "/include/c++/ /usr/include/ /rustc/ /rust/deps/ /usr/src/rustc- "
    "/rustlib/src/ /hashbrown- ";

static const char GROWTH_METHODS[] =
    "_M_realloc_ _M_default_append _M_range_insert _M_insert_aux "
    "_M_mutate _M_rehash _back_slow_path __grow_by reserve_rehash ";

// GLib's containers and objects allocate through functions that have no name once it is stripped.
static const char RUNTIME_MODULES[] = "libc.so libc-2. ld-linux ld-2. libstdc++.so libc++.so "
                                      "libc++abi.so libstd- libglib-2.0.so libgobject-2.0.so ";

static const char INTERPRETER_MODULES[] =
    "python python3 python3.* libpython3.* libffi.so* libffi-* _cffi_backend.* ";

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

static bool starts_with_crate(Span name, const char *separator) {
    return take_any(&name, RUST_CRATES) && span_take(&name, separator);
}

// A path starts with its crate. In <Type as Trait>::method, the type's crate has the code, unless
// the type is a parameter or built in.
static bool is_in_rust_library(const char *name) {
    const char *separator = "::";
    const char *as = " as ";
    if (strncmp(name, "_R", 2) == 0) { // the first crate is "Cs", a hash, "_" and a counted name
        const char *crate = strstr(name, "Cs");
        crate = crate != NULL ? strchr(crate, '_') : NULL;
        return crate != NULL &&
               take_any(&(Span){crate + 1, strlen(crate + 1)}, "5alloc 4core 3std 9hashbrown ");
    }
    if (strncmp(name, "_ZN", 3) == 0) { // the older scheme ends with a hash, as C++ does not
        const char *hash = strstr(name, "17h");
        Span rest = span_of(name + 3);
        if (hash == NULL || take_any(&rest, "5alloc 4core ")) {
            return hash != NULL;
        }
        name += 3 + strspn(name + 3, "0123456789_");
        separator = "..";
        as = "$u20$as$u20$";
    } else if (strchr(name, '(') != NULL && name[0] != '<') {
        return false; // C++, whose programs may well have a namespace called core
    }
    Span rest = span_of(name);
    if (!take_any(&rest, "< $LT$ ")) {
        return starts_with_crate(rest, separator);
    }
    const char *trait = strstr(name, as);
    const char *path = strstr(name, separator);
    return starts_with_crate(trait != NULL && path > trait ? span_of(trait + strlen(as)) : rest,
                             separator);
}

bool wrapper_is_function(const char *name) {
    if (is_in_rust_library(name)) {
        return true;
    }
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

static bool contains_any(const char *text, const char *words) {
    size_t size = strlen(text);
    for (Span rest = span_of(words); size != 0 && rest.size != 0;) {
        Span word = span_take_until(&rest, ' ');
        if (memmem(text, size, word.start, word.size) != NULL) {
            return true;
        }
    }
    return false;
}

bool wrapper_is_source(const char *file) {
    return contains_any(file, LIBRARY_SOURCES);
}

bool wrapper_grows_container(const char *name) {
    return contains_any(name, GROWTH_METHODS);
}

bool wrapper_is_module(const char *path) {
    Span name = span_of(path_base_name(path));
    return take_any(&name, RUNTIME_MODULES);
}

bool wrapper_is_interpreter(const char *path) {
    return matches_any(span_of(path_base_name(path)), INTERPRETER_MODULES) ||
           strstr(path, "/lib-dynload/") != NULL;
}

bool wrapper_is_importer(const char *file) {
    return pattern_matches(span_of("<frozen importlib.*"), span_of(file));
}

bool wrapper_is_python_library(const char *file) {
    return contains_any(file, "<frozen /lib/python3 /lib64/python3 ");
}

bool wrapper_is_system_library(const char *path) {
    Span rest = span_of(path);
    return take_any(&rest, "/lib/ /lib64/ /usr/lib/ /usr/lib64/ ") && strstr(path, ".so") != NULL;
}

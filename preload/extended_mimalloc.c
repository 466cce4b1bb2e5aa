// mimalloc's own calls, on Puddle's heap. Two kinds of block stay mimalloc's: one from a heap that
// the program names, which can be destroyed as a whole, and one that is aligned at an offset.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "core/failing.h"
#include "extended_calls.h"
#include "interpose.h"

// Most of the calls differ only in which of these they take, and in what order. Every argument is
// one word, so each call is a row that says where its arguments are.
typedef uintptr_t Word;
typedef void *AnyCall(Word, Word, Word, Word, Word, Word);

enum { ZEROES = 1, IS_NEW = 2, NOTHROW = 4, FREES_ON_FAILURE = 8 };

typedef struct {
    const char *arguments; // a letter each: heap, block, count, size, alignment, offset
    unsigned manner;
    AnyCall *theirs;
} Form;

static Word argument(const Form *form, const Word *words, char letter, Word otherwise) {
    const char *place = strchr(form->arguments, letter);
    return place != NULL ? words[place - form->arguments] : otherwise;
}

static void *call_theirs(const Form *form, const Word *words) {
    return form->theirs(words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void *serve(const Form *form, Word *words) {
    void *old = (void *)argument(form, words, 'b', 0);
    if (old != NULL ? is_foreign(old) : form->arguments[0] == 'h') {
        return call_theirs(form, words);
    }
    Shape shape = {.alignment = argument(form, words, 'a', 1),
                   .is_zeroed = (form->manner & ZEROES) != 0};
    if (__builtin_mul_overflow(argument(form, words, 'c', 1), argument(form, words, 's', 0),
                               &shape.size)) {
        shape.size = SIZE_MAX;
    }
    bool is_possible =
        is_power_of_two(shape.alignment) && argument(form, words, 'o', 0) % shape.alignment == 0;
    void *block = is_possible ? extended_resize(old, shape) : NULL;
    bool is_failed_new = is_possible && block == NULL && (form->manner & IS_NEW) != 0;
    if (is_failed_new && failing_is_on) {
        block =
            extended_move(old, extended_fail_new(shape, (form->manner & NOTHROW) != 0), shape.size);
    } else if (is_failed_new || !is_possible) {
        // mimalloc is asked for a new block. It also knows how to refuse, and how to throw.
        if (old != NULL) {
            words[strchr(form->arguments, 'b') - form->arguments] = 0;
        }
        block = extended_move(old, call_theirs(form, words), shape.size);
    }
    if (block == NULL && (form->manner & FREES_ON_FAILURE) != 0) {
        free(old);
    }
    return block;
}

// clang-format off
#define EACH_FORM(FORM)                                                                            \
    FORM(mi_zalloc,                   "s",      ZEROES)                                            \
    FORM(mi_zalloc_small,             "s",      ZEROES)                                            \
    FORM(mi_mallocn,                  "cs",     0)                                                 \
    FORM(mi_malloc_aligned,           "sa",     0)                                                 \
    FORM(mi_malloc_aligned_at,        "sao",    0)                                                 \
    FORM(mi_zalloc_aligned,           "sa",     ZEROES)                                            \
    FORM(mi_zalloc_aligned_at,        "sao",    ZEROES)                                            \
    FORM(mi_calloc_aligned,           "csa",    ZEROES)                                            \
    FORM(mi_calloc_aligned_at,        "csao",   ZEROES)                                            \
    FORM(mi_new,                      "s",      IS_NEW)                                            \
    FORM(mi_new_nothrow,              "s",      IS_NEW | NOTHROW)                                  \
    FORM(mi_new_n,                    "cs",     IS_NEW)                                            \
    FORM(mi_new_aligned,              "sa",     IS_NEW)                                            \
    FORM(mi_new_aligned_nothrow,      "sa",     IS_NEW | NOTHROW)                                  \
    FORM(mi_new_realloc,              "bs",     IS_NEW)                                            \
    FORM(mi_new_reallocn,             "bcs",    IS_NEW)                                            \
    FORM(mi_realloc,                  "bs",     0)                                                 \
    FORM(mi_reallocn,                 "bcs",    0)                                                 \
    FORM(mi_reallocarray,             "bcs",    0)                                                 \
    FORM(reallocarray,                "bcs",    0)                                                 \
    FORM(mi_reallocf,                 "bs",     FREES_ON_FAILURE)                                  \
    FORM(reallocf,                    "bs",     FREES_ON_FAILURE)                                  \
    FORM(mi_realloc_aligned,          "bsa",    0)                                                 \
    FORM(mi_realloc_aligned_at,       "bsao",   0)                                                 \
    FORM(mi_rezalloc,                 "bs",     ZEROES)                                            \
    FORM(mi_rezalloc_aligned,         "bsa",    ZEROES)                                            \
    FORM(mi_rezalloc_aligned_at,      "bsao",   ZEROES)                                            \
    FORM(mi_recalloc,                 "bcs",    ZEROES)                                            \
    FORM(mi_recalloc_aligned,         "bcsa",   ZEROES)                                            \
    FORM(mi_recalloc_aligned_at,      "bcsao",  ZEROES)                                            \
    FORM(mi_aligned_recalloc,         "bcsa",   ZEROES)                                            \
    FORM(mi_aligned_offset_recalloc,  "bcsao",  ZEROES)                                            \
    FORM(mi_heap_realloc,             "hbs",    0)                                                 \
    FORM(mi_heap_reallocn,            "hbcs",   0)                                                 \
    FORM(mi_heap_reallocf,            "hbs",    FREES_ON_FAILURE)                                  \
    FORM(mi_heap_realloc_aligned,     "hbsa",   0)                                                 \
    FORM(mi_heap_realloc_aligned_at,  "hbsao",  0)                                                 \
    FORM(mi_heap_rezalloc,            "hbs",    ZEROES)                                            \
    FORM(mi_heap_rezalloc_aligned,    "hbsa",   ZEROES)                                            \
    FORM(mi_heap_rezalloc_aligned_at, "hbsao",  ZEROES)                                            \
    FORM(mi_heap_recalloc,            "hbcs",   ZEROES)                                            \
    FORM(mi_heap_recalloc_aligned,    "hbcsa",  ZEROES)                                            \
    FORM(mi_heap_recalloc_aligned_at, "hbcsao", ZEROES)
// clang-format on

#define DEFINE_FORM(name, letters, how)                                                            \
    static Form form_##name = {.arguments = (letters), .manner = (how)};                           \
    static void *our_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                      \
        return serve(&form_##name, (Word[]){a, b, c, d, e, f});                                    \
    }
#define LIST_FORM(name, letters, how) {#name, (void *)our_##name, (void **)&form_##name.theirs},

EACH_FORM(DEFINE_FORM)

static int resize_array_at(void **place, size_t count, size_t size) {
    void *block = place != NULL ? our_mi_reallocn((Word)*place, count, size, 0, 0, 0) : NULL;
    if (block == NULL) {
        return errno = place != NULL ? ENOMEM : EINVAL;
    }
    *place = block;
    return 0;
}

static void *expand(void *block, size_t size) {
    return size <= malloc_usable_size(block) ? block : NULL;
}

static char *copy_start_of_text(const char *text, size_t limit) {
    return text != NULL ? NEXT(strndup)(text, limit) : NULL;
}

static char *copy_text(const char *text) {
    return text != NULL ? NEXT(strdup)(text) : NULL;
}

static char *resolve_path(const char *path, char *resolved) {
    return NEXT(realpath)(path, resolved);
}

static void (*their_mi_cfree)(void *block);
static bool (*their_mi_check_owned)(const void *block);
static bool (*their_mi_is_in_heap_region)(const void *block);
static bool (*their_mi_heap_check_owned)(void *heap, const void *block);
static bool (*their_mi_heap_contains_block)(void *heap, const void *block);

// mi_cfree may be given any pointer at all.
static void our_mi_cfree(void *block) {
    (extended_is_ours(block) ? free : their_mi_cfree)(block);
}

static bool our_mi_check_owned(const void *block) {
    return extended_is_ours(block) || their_mi_check_owned(block);
}

static bool our_mi_is_in_heap_region(const void *block) {
    return extended_is_ours(block) || their_mi_is_in_heap_region(block);
}

// Puddle's blocks pass for those of the heap that each thread starts with.
static bool is_backing(const void *heap) {
    void *(*backing)(void) = exports_next("mi_heap_get_backing");
    return backing != NULL && heap == backing();
}

static bool our_mi_heap_check_owned(void *heap, const void *block) {
    return extended_is_ours(block) ? is_backing(heap) : their_mi_heap_check_owned(heap, block);
}

static bool our_mi_heap_contains_block(void *heap, const void *block) {
    return extended_is_ours(block) ? is_backing(heap) : their_mi_heap_contains_block(heap, block);
}

static const Redirection CALLS[] = {
    SAME_AS(mi_malloc, malloc),
    SAME_AS(mi_malloc_small, malloc),
    SAME_AS(mi_calloc, calloc),
    SAME_AS(mi_memalign, memalign),
    SAME_AS(mi_aligned_alloc, aligned_alloc),
    SAME_AS(mi_posix_memalign, posix_memalign),
    SAME_AS(mi_valloc, valloc),
    SAME_AS(mi_pvalloc, pvalloc),
    SAME_AS(mi_strdup, copy_text),
    SAME_AS(mi_strndup, copy_start_of_text),
    SAME_AS(mi_realpath, resolve_path),
    SAME_AS(mi_free, free),
    SAME_AS(mi_free_size, free),
    SAME_AS(mi_free_aligned, free),
    SAME_AS(mi_free_size_aligned, free),
    SAME_AS(vfree, free),
    SAME_AS(mi_usable_size, malloc_usable_size),
    SAME_AS(mi_malloc_size, malloc_usable_size),
    SAME_AS(mi_malloc_usable_size, malloc_usable_size),
    SAME_AS(malloc_size, malloc_usable_size),
    SAME_AS(mi_good_size, extended_real_size),
    SAME_AS(mi_malloc_good_size, extended_real_size),
    SAME_AS(malloc_good_size, extended_real_size),
    SAME_AS(mi_reallocarr, resize_array_at),
    SAME_AS(reallocarr, resize_array_at),
    SAME_AS(mi_expand, expand),
    SAME_AS(mi__expand, expand),
    WRAPPED(mi_cfree),
    WRAPPED(mi_check_owned),
    WRAPPED(mi_is_in_heap_region),
    WRAPPED(mi_heap_check_owned),
    WRAPPED(mi_heap_contains_block),
    EACH_FORM(LIST_FORM) // these end with a comma
};

const ExtendedCalls MIMALLOC = {.telltale = "mi_malloc",
                                .release = "mi_free",
                                .resize = "mi_realloc",
                                .size = "mi_usable_size",
                                .calls = {CALLS, COUNT_OF(CALLS)}};

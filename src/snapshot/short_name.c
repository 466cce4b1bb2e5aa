#include "snapshot/short_name.h"

#include <string.h>

#include "base/numbers.h"
#include "options/span.h"

#define NAME_LIMIT 100
#define METHOD_LIMIT 500
#define KEPT_ARGUMENTS_LIMIT 16 // <int> says more than <...>, in no more room

// Only the command can shorten a name that is still mangled, and it needs all of it.
#define MANGLED_LIMIT 4096

// The end of the name as it has been written so far.
typedef struct {
    char text[4 * NAME_LIMIT];
    size_t size;
    bool keeps_parameters;
    bool has_begun; // the return type, if there was one, has been passed
    int nesting;    // of the brackets that were written out
} Folding;

static void put(Folding *folding, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (folding->size + 1 == sizeof folding->text) {
            folding->size /= 2;
            memmove(folding->text, folding->text + folding->size + 1, folding->size);
        }
        folding->text[folding->size++] = text[i];
    }
    folding->text[folding->size] = '\0';
}

static void put_text(Folding *folding, const char *text) {
    put(folding, text, strlen(text));
}

static bool is_word_character(char character) {
    char lower = ascii_lower(character);
    return (lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9') || lower == '_';
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// The length of "operator<<", "operator()" and the like at `at`, or 0.
static size_t operator_length(const char *name, const char *at) {
    size_t size = strlen("operator");
    if (*at != 'o' || !starts_with(at, "operator") || is_word_character(at[size]) ||
        (at > name && is_word_character(at[-1]))) {
        return 0;
    }
    return size + (starts_with(at + size, "()") ? 2 : strspn(at + size, "<>=-"));
}

// Where the '<' or '(' at `open` is closed, or NULL. Within parentheses, '<' may be a comparison.
static const char *find_closing(const char *name, const char *open) {
    int angles = 0;
    int parentheses = 0;
    for (const char *at = open; *at != '\0'; at++) {
        size_t skipped = *at == '-' && at[1] == '>' ? 2 : operator_length(name, at);
        if (skipped != 0) {
            at += skipped - 1;
            continue;
        }
        parentheses += (*at == '(') - (*at == ')');
        angles += parentheses == 0 ? (*at == '<') - (*at == '>') : 0;
        if (angles == 0 && parentheses == 0) {
            return at;
        }
    }
    return NULL;
}

// Turns std::basic_string<char, ...> into std::string, and likewise for views and streams.
static bool use_alias(Folding *folding, const char *arguments) {
    char *word = folding->text + folding->size;
    while (word > folding->text && is_word_character(word[-1])) {
        word--;
    }
    size_t before = strlen("std::");
    if (!starts_with(arguments, "<char, std::") || (size_t)(word - folding->text) < before ||
        !starts_with(word - before, "std::basic_")) {
        return false;
    }
    memmove(word, word + strlen("basic_"), strlen(word) - strlen("basic_") + 1);
    folding->size -= strlen("basic_");
    return true;
}

static void put_arguments(Folding *folding, const char *open, const char *close) {
    size_t size = (size_t)(close - open) + 1;
    if (use_alias(folding, open)) {
        return;
    }
    if (size <= KEPT_ARGUMENTS_LIMIT && memchr(open + 1, '<', size - 1) == NULL) {
        put(folding, open, size);
    } else {
        put_text(folding, "<...>");
    }
}

// The length of what only the linker cares about at `at`, or 0.
static size_t noise_length(const char *at) {
    if (starts_with(at, "[abi:")) {
        return strcspn(at, "]") + (strchr(at, ']') != NULL);
    }
    return starts_with(at, "::__cxx11::") || starts_with(at, "::__1::") ? 2 + strcspn(at + 2, ":")
                                                                        : 0;
}

// A '<' that follows no name starts Rust's <Type as Trait>, which stays.
static bool opens_arguments(const char *name, const char *at) {
    return *at == '<' && at > name && strchr("<(&", at[-1]) == NULL;
}

// Writes the piece of the name at `at`, and returns its length. 0 if its brackets do not match.
static size_t fold_piece(Folding *folding, const char *name, const char *at) {
    size_t size = noise_length(at);
    if (size != 0) {
        return size;
    }
    bool is_anonymous = starts_with(at, "(anonymous namespace)");
    size = is_anonymous ? strlen("(anonymous namespace)") : operator_length(name, at);
    if (size != 0) {
        folding->has_begun |= !is_anonymous;
        put(folding, at, size);
        return size;
    }
    folding->has_begun |= *at == '(' && folding->nesting == 0;
    bool is_arguments = opens_arguments(name, at);
    if (is_arguments || (*at == '(' && at[1] != ')' && !folding->keeps_parameters)) {
        const char *close = find_closing(name, at);
        if (close != NULL && is_arguments) {
            put_arguments(folding, at, close);
        } else {
            put_text(folding, "(...)");
        }
        return close != NULL ? (size_t)(close - at) + 1 : 0;
    }
    folding->nesting += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
    put(folding, at, 1);
    if (*at == ' ' && folding->nesting == 0 && !folding->has_begun && strchr(at, '(') != NULL) {
        folding->size = 0;
    }
    return 1;
}

static bool fold(Folding *folding, const char *name) {
    for (const char *at = name; *at != '\0';) {
        size_t size = fold_piece(folding, name, at);
        if (size == 0) {
            return false;
        }
        at += size;
    }
    return true;
}

void short_name_append_end(Buffer *out, const char *text, size_t limit) {
    size_t size = strlen(text);
    if (size > limit) {
        buffer_append_text(out, "...");
        text += size - limit;
        while ((*text & 0xC0) == 0x80) { // the rest of a UTF-8 character
            text++;
        }
    }
    buffer_append_escaped(out, text);
}

void short_name_append(Buffer *out, const char *name) {
    if (starts_with(name, "_Z") || starts_with(name, "_R")) {
        buffer_append_shortened(out, name, MANGLED_LIMIT);
        return;
    }
    Folding folding;
    if (strpbrk(name, "<(") != NULL) {
        folding = (Folding){.keeps_parameters = true};
        bool is_folded = fold(&folding, name);
        if (is_folded && folding.size > NAME_LIMIT) {
            folding = (Folding){0};
            is_folded = fold(&folding, name);
        }
        name = is_folded ? folding.text : name;
    }
    const char *colon = strrchr(name, ':');
    const char *method = colon != NULL ? colon + 1 : name;
    if (strlen(method) <= NAME_LIMIT) {
        short_name_append_end(out, name, NAME_LIMIT);
        return;
    }
    buffer_append_text(out, colon != NULL ? "...::" : "");
    buffer_append_shortened(out, method, METHOD_LIMIT);
}

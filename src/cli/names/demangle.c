#include "cli/names/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "suppress/symbol_names.h"

// The demangler keeps about 80 bytes of stack for each character of its input.
#define MANGLED_LIMIT (16 * KIB)

// Back-references let a short name stand for gigabytes.
#define DEMANGLED_LIMIT (64 * KIB)

typedef struct {
    char text[DEMANGLED_LIMIT];
    size_t size;
    jmp_buf too_long;
} Spelling;

typedef int Demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

bool is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static void spell(const char *piece, size_t size, void *context) {
    Spelling *spelling = context;
    if (size >= sizeof spelling->text - spelling->size) {
        longjmp(spelling->too_long, 1);
    }
    memcpy(spelling->text + spelling->size, piece, size);
    spelling->size += size;
}

static bool try_demangler(Demangler *demangler, const char *symbol, int options,
                          Spelling *spelling) {
    spelling->size = 0;
    if (setjmp(spelling->too_long) != 0) {
        return false;
    }
    return demangler(symbol, options, spell, spelling) != 0;
}

const char *demangle(Arena *arena, const char *symbol) {
    char *plain = path_format(arena, "%.*s", SPAN_ARGUMENTS(symbol_stem(span_of(symbol))));
    if (!is_mangled(plain) || strlen(plain) > MANGLED_LIMIT) {
        return plain;
    }
    // Rust's older names are valid C++ too, so Rust goes first. The C++ demangler's own limit would
    // refuse names of over 1,024 characters, which templates often have.
    Spelling spelling;
    if (try_demangler(rust_demangle_callback, plain, 0, &spelling) ||
        try_demangler(cplus_demangle_v3_callback, plain,
                      DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, &spelling)) {
        return path_format(arena, "%.*s", (int)spelling.size, spelling.text);
    }
    return plain;
}

// Whatever puddle-memcheck's flags are, it either refuses them or has a request that makes sense.
// An input's first line is VALGRIND_OPTS, and each other line is an argument.
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "cli/basics/files.h"
#include "cli/memcheck/flags.h"

#define ARGUMENT_LIMIT 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The linker sends the product's calls of exit here: see CMakeLists.txt.
[[noreturn]] void refuse(int status) __asm__("__wrap_exit");
[[noreturn]] void really_exit(int status) __asm__("__real_exit");

static jmp_buf refused;
static bool is_reading;

void refuse(int status) {
    if (is_reading) {
        longjmp(refused, 1);
    }
    really_exit(status);
}

static void require_sense(const MemcheckRequest *request) {
    unsigned kinds = request->style.shown_kinds | request->style.error_kinds;
    if (request->program[0] == NULL || kinds >= LEAK_KIND_BIT(LEAK_KINDS) ||
        request->style.leak_check > LEAK_CHECK_FULL || (unsigned)request->error_exitcode > 255 ||
        (request->writes_xml && request->xml.file == NULL && request->xml.descriptor < 0)) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Arena arena;
    static Options options;
    char *rest = path_format(&arena, "%.*s", (int)size, size != 0 ? (const char *)data : "");
    char *arguments[ARGUMENT_LIMIT + 1] = {};
    setenv("HOME", "/nonexistent", true);
    setenv("VALGRIND_OPTS", strsep(&rest, "\n"), true);
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++) {
        arguments[i] = strsep(&rest, "\n");
    }
    options_set_defaults(&options);
    is_reading = true;
    if (setjmp(refused) == 0) {
        MemcheckRequest request = memcheck_read_flags(arguments, &options, &arena);
        require_sense(&request);
    }
    is_reading = false;
    arena_release(&arena);
    return 0;
}

#include "support.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <limits.h>

#include "trace/exports.h"
#include "trace/symbol_file.h"

static Module libc_module(void) {
    Module libc;
    cr_assert(module_containing((uintptr_t)dlsym(RTLD_NEXT, "getenv"), &libc));
    return libc;
}

Test(modules, are_found_by_address) {
    Module program;
    cr_assert(module_containing((uintptr_t)libc_module, &program));
    cr_assert(module_is_program(program.map) && !module_is_libc(program.map));
    cr_assert_neq(module_segment_at(&program, (uintptr_t)libc_module)->p_flags & PF_X, 0);
    cr_assert(module_is_libc(libc_module().map));
    cr_assert_not(module_containing((uintptr_t)map_small_pages(1), &program));
}

Test(modules, exports_agree_with_dlsym) {
    // realpath and glob have older versions too.
    static const char *const names[] = {"getenv", "realpath", "glob", "qsort", "no_such_symbol"};
    void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_expect_eq(exports_address(libc_module().map, names[i]), dlsym(libc, names[i]), "%s",
                     names[i]);
    }
}

Test(modules, a_file_gives_symbols_only_for_its_own_build_id) {
    Module libc = libc_module();
    char path[PATH_MAX];
    module_path(libc.map, path, sizeof path);
    BuildId id = module_build_id(&libc);
    cr_assert_geq(strlen(id.text), 16);

    SymbolFile file;
    cr_assert(symbol_file_open(&file, path, id.text));
    uintptr_t address = 0;
    for (size_t i = 0; i < file.symbol_count; i++) {
        if (strcmp(file.names + file.symbols[i].st_name, "getenv") == 0) {
            address = libc.bias + file.symbols[i].st_value;
        }
    }
    cr_assert_eq(address, (uintptr_t)dlsym(RTLD_NEXT, "getenv"));
    symbol_file_close(&file);
    cr_assert_not(symbol_file_open(&file, path, "0123"));
    cr_assert_not(symbol_file_open(&file, "/dev/null", "00"));
}

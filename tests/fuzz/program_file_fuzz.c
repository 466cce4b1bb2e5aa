// Any bytes as an ELF file, which the library looks at before an exec and reads symbols from.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/executable.h"
#include "trace/symbol_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_names(const SymbolFile *file) {
    for (size_t i = 0; i < file->symbol_count; i++) {
        size_t name = file->symbols[i].st_name;
        if (name < file->names_size && strlen(file->names + name) >= file->names_size - name) {
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size != 0 && data[0] == '#') {
        return -1; // a script would lead to this machine's own files
    }
    int descriptor = memfd_create("program", MFD_CLOEXEC);
    if (write(descriptor, data, size) != (ssize_t)size) {
        abort();
    }
    static Executable found;
    executable_inspect(&found, descriptor, "", FIND_BY_PATH);

    char path[32];
    SymbolFile file;
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (symbol_file_open(&file, path, "")) {
        read_names(&file);
        symbol_file_close(&file);
    }
    close(descriptor);
    return 0;
}

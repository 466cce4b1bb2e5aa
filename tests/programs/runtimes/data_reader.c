// Reads all the writable data of every module, as a conservative garbage collector does.
#include <link.h>
#include <stdlib.h>

static int read_module(struct dl_phdr_info *module, size_t, void *) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const volatile char *start = (const char *)(module->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) != 0)
            for (size_t offset = 0; offset < segment->p_memsz; offset += 512)
                (void)start[offset];
    }
    return 0;
}

int main(void) {
    free(malloc(1));
    return dl_iterate_phdr(read_module, NULL);
}

// What loader.c loads. It is built a second time with another KEEPER, to lie at the same address.
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#include "steps.h"

#ifndef KEEPER
#define KEEPER keep_first
#define KEPT_SIZE 100
#endif

static void *volatile global;
static thread_local void *volatile per_thread;

__attribute__((constructor)) static void free_what_libc_allocated(void) {
    free(strdup("before dlopen returns"));
}

void *trade(void *text) {
    assert(malloc_usable_size(text) > strlen(text));
    free(realloc(text, 1000));
    free(aligned_alloc(64, 64));
    return calloc(1, 10);
}

void *lose_in_plugin(void *unused) {
    lose(40);
    return unused;
}

NOINLINE void KEEPER(void) {
    global = malloc(KEPT_SIZE);
}

void *keep_in_global(void *unused) {
    KEEPER();
    __asm__ volatile("");
    return unused;
}

void *keep_in_tls(void *unused) {
    per_thread = malloc(1000);
    return unused;
}

const char *whose(void) {
    return "plug-in";
}

const void *ask_whose(void *unused) {
    (void)unused;
    return whose();
}

// dlopen searches the RUNPATH of whoever called it, so this must not be a tail call.
void *load_neighbour(void *name) {
    void *volatile neighbour = dlopen(name, RTLD_NOW);
    return neighbour;
}

extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier): the linker's name

// .eh_frame_hdr has the distance to .eh_frame in its second word.
const void *unwind_tables(void *unused) {
    const char *base = (const char *)&__ehdr_start;
    const ElfW(Phdr) *segments = (const void *)(base + __ehdr_start.e_phoff);
    for (size_t i = 0; i < __ehdr_start.e_phnum; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME) {
            const int32_t *distance = (const void *)(base + segments[i].p_vaddr + 4);
            return (const char *)distance + *distance;
        }
    return unused;
}

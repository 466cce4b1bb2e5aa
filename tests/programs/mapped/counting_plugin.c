// Another preload that wraps mmap. It maps memory for itself before anything is initialised, and
// says at exit how many calls it saw.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int calls;

void *mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    calls++;
    // Wrappers go on in either way, and the second comes back to Puddle.
    if (calls % 2 == 0) {
        return (void *)syscall(SYS_mmap, start, size, protection, flags, file, offset);
    }
    return ((typeof(mmap) *)dlsym(RTLD_NEXT, "mmap"))(start, size, protection, flags, file, offset);
}

void *volatile table;

__attribute__((constructor)) static void make_table(void) {
    table = mmap64(NULL, 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    __asm__ volatile("");
}

__attribute__((destructor)) static void tell(void) {
    printf("%d calls\n", calls);
}

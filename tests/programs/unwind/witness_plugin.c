// Preloaded beside Puddle. At some of a real program's string calls it loses a block, whose size
// is a serial number, and writes that number and libgcc's view of the stack to witness.txt.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SIZE 70000
#define SAMPLE_LIMIT 400
#define FRAME_LIMIT 64

static FILE *witness;
static bool is_sampling;

// In libpuddle.so, the call may have come from inside the allocator.
static bool is_safe(void *const *frames, int count) {
    Dl_info info;
    for (int i = 0; i < count; i++)
        if (!dladdr(frames[i], &info) || strstr(info.dli_fname, "libpuddle"))
            return false;
    return true;
}

// Samples thin out as the run goes on, so that both short and long runs yield many.
__attribute__((noinline)) static void sample(void) {
    static size_t calls, next, samples;
    if (!witness || is_sampling || calls++ < next || samples == SAMPLE_LIMIT)
        return;
    is_sampling = true;
    next = calls + calls / 40;
    void *frames[FRAME_LIMIT];
    int count = backtrace(frames, FRAME_LIMIT);
    if (is_safe(frames, count) && malloc(FIRST_SIZE + samples)) {
        fprintf(witness, "%zu", FIRST_SIZE + samples++);
        for (int i = 1; i < count; i++) {
            Dl_info info;
            struct link_map *module;
            dladdr1(frames[i], &info, (void **)&module, RTLD_DL_LINKMAP);
            fprintf(witness, " %zx", (size_t)frames[i] - 1 - module->l_addr);
        }
        fputc('\n', witness);
    }
    is_sampling = false;
}

__attribute__((constructor)) static void begin(void) {
    void *frame;
    backtrace(&frame, 1); // loads libgcc now
    witness = fopen("witness.txt", "w");
    setlinebuf(witness);
}

size_t strlen(const char *text) {
    sample();
    return (size_t)((const char *)rawmemchr(text, 0) - text);
}

int memcmp(const void *one, const void *other, size_t size) {
    sample();
    const unsigned char *left = one, *right = other;
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

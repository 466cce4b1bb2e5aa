// A tiny JIT compiler for x86-64, driven by its words. Each piece of code calls the next.
//   map=TEXT     appends to the perf map. @N stands for the address of piece N
//   call=PIECES  leaks 100 bytes under those pieces, outermost first, from one place
//   COMMAND      runs in the shell, with the path of the map in $MAP
// Pieces 0 to 7 keep a frame pointer. 8 and 9 keep other things in its register.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PIECE_SIZE 0x40

// A piece is given a list of functions, and calls the first with the rest:
// push rbp; three bytes that set rbp; mov rax, [rdi]; add rdi, 8; call rax; pop rbp; ret
static const uint8_t TEMPLATE[] = {0x55, 0x48, 0x89, 0xE5, 0x48, 0x8B, 0x07, 0x48,
                                   0x83, 0xC7, 0x08, 0xFF, 0xD0, 0x5D, 0xC3};
#define SOURCE_REGISTER 3
#define FROM_RDI 0xFD // the list, which lies on the stack
#define FROM_RSI 0xF5

static uint8_t *code;

__attribute__((noinline)) static void leak(void *const *) {
    void *volatile block = malloc(100);
    block = NULL;
    (void)block;
}

__attribute__((noinline)) static void call_through(const char *pieces) {
    void *list[32] = {};
    size_t count = strlen(pieces);
    for (size_t i = 0; i < count; i++) {
        list[i] = code + (pieces[i] - '0') * PIECE_SIZE;
    }
    list[count] = (void *)leak;
    ((void (*)(void *const *, uintptr_t))list[0])(list + 1, 0x1234);
}

static void append_to_map(const char *path, const char *text) {
    FILE *map = fopen(path, "a");
    assert(map != NULL);
    for (; *text != '\0'; text++) {
        if (*text == '@') {
            fprintf(map, "%lx", (unsigned long)(code + (*++text - '0') * PIECE_SIZE));
        } else {
            fputc(*text, map);
        }
    }
    fclose(map);
}

int main(int, char **words) {
#if !defined(__x86_64__)
    return 77;
#endif
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t piece = 0; piece < 10; piece++) {
        memcpy(code + piece * PIECE_SIZE, TEMPLATE, sizeof TEMPLATE);
    }
    code[8 * PIECE_SIZE + SOURCE_REGISTER] = FROM_RDI;
    code[9 * PIECE_SIZE + SOURCE_REGISTER] = FROM_RSI;
    if (mprotect(code, 4096, PROT_READ | PROT_EXEC) != 0) {
        return 77;
    }
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    while (*++words != NULL) {
        if (strncmp(*words, "map=", 4) == 0) {
            append_to_map(path, *words + 4);
        } else if (strncmp(*words, "call=", 5) == 0) {
            call_through(*words + 5);
        } else if (setenv("MAP", path, 1) != 0 || system(*words) != 0) {
            return 77;
        }
    }
    unlink(path);
}

// Has a request's instructions as data, as a compiler may, and a real request beside them.
#include <stdio.h>
#include <valgrind/valgrind.h>

#if defined(__x86_64__)
#define REQUEST __SPECIAL_INSTRUCTION_PREAMBLE "xchgq %%rbx, %%rbx\n"
#else
#define REQUEST __SPECIAL_INSTRUCTION_PREAMBLE "orr x10, x10, x10\n"
#endif

extern const volatile unsigned char pattern[] __attribute__((visibility("hidden")));

__attribute__((constructor)) static void show(void) {
    __asm__ volatile(".pushsection .rodata\n.balign 4\npattern:\n" REQUEST ".popsection" ::);
    printf("%02x%02x %u\n", pattern[1], pattern[2], RUNNING_ON_VALGRIND);
}

// Allocates before libc, or any constructor, has been initialised.
#include "steps.h"

static void lose_early(void) {
    churn();
    lose(40);
    __asm__ volatile(""); // keeps this frame on the stack
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = lose_early;

int main(void) {
    say(getenv("WORD"));
}

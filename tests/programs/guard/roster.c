// The example of docs/guard-pages.md: one of many blocks is overrun, far from where it is freed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

NOINLINE char *new_name(const char *text) {
    return strcpy(malloc(strlen(text) + 1), text);
}

NOINLINE void make_plural(char *name) {
    name[strlen(name) + 1] = '\0'; // the overrun
    name[strlen(name)] = 's';
}

int main(void) {
    for (int i = 0; i < 1000; i++)
        free(new_name("heron"));
    char *name = new_name("dragonfly");
    make_plural(name);
    puts(name);
    free(name);
    return 0;
}

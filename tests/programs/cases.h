// For programs that hold several cases, of which the first argument chooses one.
#pragma once

#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define CASE(function) {#function, function}
#define RUN_CASE(cases, argv) run_case(cases, sizeof(cases) / sizeof *(cases), (argv)[1])

typedef struct {
    const char *name;
    void (*run)(void);
} Case;

static inline int run_case(const Case *cases, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(cases[i].name, name) == 0) {
            cases[i].run();
            return 0;
        }
    fputs("no such case\n", stderr);
    return 2;
}

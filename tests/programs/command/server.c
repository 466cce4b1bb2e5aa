// A service that obeys lines of input, and answers each with its pid:
//   grow N   keep N more blocks of 1,000 bytes in a global list
//   lose N   lose N blocks of 100 bytes
//   churn    start a thread that allocates and frees for ever
//   detach   carry on as a daemon, with the same input
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Entry {
    struct Entry *next;
    char payload[992];
} Entry;

Entry *cache;

__attribute__((noinline)) static void remember(void) {
    Entry *entry = malloc(sizeof *entry);
    entry->next = cache;
    cache = entry;
}

__attribute__((noinline)) static void forget(void) {
    *(volatile char *)malloc(100) = 0;
} // NOLINT(clang-analyzer-unix.Malloc): the leak under test

// The frames in which this thread waits would otherwise cover old copies of the last pointer.
__attribute__((noinline)) static void wipe_stack(void) {
    char below[16384];
    explicit_bzero(below, sizeof below);
}

static void *churn(void *unused) {
    for (;;) {
        free(malloc(48));
    }
    return unused;
}

int main(void) {
    for (char line[80]; fgets(line, sizeof line, stdin) != NULL;) {
        pthread_t thread;
        for (long count = strtol(line + 4, NULL, 10); count > 0; count--) {
            (line[0] == 'g' ? remember : forget)();
        }
        wipe_stack();
        if (strcmp(line, "churn\n") == 0) {
            pthread_create(&thread, NULL, churn, NULL);
        }
        if (strcmp(line, "detach\n") == 0 && daemon(1, 1) != 0) {
            return 1;
        }
        printf("%d\n", getpid());
        fflush(stdout);
    }
    return 0;
}

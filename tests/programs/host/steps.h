// The small steps that these programs are made of.
#pragma once

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

// The status of a case that this machine does not permit.
#define NOT_PERMITTED 77

#define STEP static __attribute__((noinline, unused))

// The words after the name of the case.
static char **arguments;

#define MAIN(...)                                                                                  \
    int main(int argc, char **argv) {                                                              \
        static const Case cases[] = {__VA_ARGS__};                                                 \
        arguments = argv + (argc > 1 ? 2 : 1);                                                     \
        return RUN_CASE(cases, argv);                                                              \
    }

STEP long number_argument(void) {
    return strtol(arguments[0], NULL, 10);
}

// Later frames leave gaps, and a pointer left over in one would rightly count as a root.
STEP void wipe_dead_stack(void) {
    char dead[6000];
    explicit_bzero(dead, sizeof dead);
}

STEP void drop_block(size_t size) {
    char *volatile block = (char *)malloc(size);
    block[0] = 0;
    block = NULL;
}

STEP void lose(size_t size) {
    drop_block(size);
    wipe_dead_stack();
    __asm__ volatile(""); // keeps this frame on the stack
}

STEP void free_twice(void) {
    void *volatile block = malloc(24);
    free(block);
    free(block);
    __asm__ volatile("");
}

// Unbuffered, and without allocating.
STEP void say(const char *line) {
    char text[256];
    int length = snprintf(text, sizeof text, "%s\n", line);
    assert(write(STDOUT_FILENO, text, (size_t)length) == length);
}

// Until stdin has a byte or ends.
STEP int await_input(void) {
    char byte;
    ssize_t count;
    while ((count = read(STDIN_FILENO, &byte, 1)) < 0 && errno == EINTR)
        continue;
    return count == 1 ? byte : EOF;
}

STEP int await_child(pid_t child) {
    int status = -1;
    assert(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

STEP pid_t start_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        work();
        exit(0);
    }
    return child;
}

STEP pthread_t start_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

STEP void *park(void *unused) {
    for (;;)
        pause();
    return unused;
}

// Through enough sizes to take the allocator's locks.
STEP void churn(void) {
    void *blocks[64];
    for (size_t i = 0; i < 64; i++)
        blocks[i] = malloc(i * i * 24);
    for (size_t i = 0; i < 64; i++)
        free(blocks[i]);
}

STEP void *churn_forever(void *unused) {
    for (;;)
        churn();
    return unused;
}

STEP void require(int is_permitted) {
    if (!is_permitted)
        _exit(NOT_PERMITTED);
}

STEP long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * (getpagesize() / 1024);
}

STEP long mapping_count(void) {
    long lines = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(file)) != EOF;)
        lines += letter == '\n';
    fclose(file);
    return lines;
}

// Each case is one way to take a NULL from malloc. The arguments name the cases to run.
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases.h"

NOINLINE static void gives_up(void) {
    void *block = malloc(10);
    if (block == nullptr) {
        fputs("out of memory\n", stderr);
        exit(3);
    }
    free(block);
}

// Only the first allocation of a site fails.
NOINLINE static void tries_again(void) {
    for (volatile int i = 0; i < 3; i++) {
        void *block = malloc(10);
        assert(block != nullptr || i == 0);
        free(block);
    }
}

NOINLINE static void crashes(void) {
    volatile char *block = malloc(10);
    block[0] = 1;
    free((void *)block);
}

NOINLINE static void aborts(void) {
    void *block = malloc(10);
    if (block == nullptr) {
        fputs("giving \033[2J up\n", stderr);
        abort();
    }
    free(block);
}

NOINLINE static void *first_half(void) {
    void *volatile block = malloc(24);
    return block;
}

NOINLINE static void leaks(void) {
    void *first = first_half();
    void *second = first != nullptr ? malloc(10) : nullptr;
    if (second == nullptr)
        return;
    free(second);
    free(first);
}

NOINLINE static void always_leaks(void) {
    first_half();
}

NOINLINE static void frees_twice(void) {
    void *volatile first = first_half();
    void *second = malloc(10);
    if (second == nullptr)
        free(first);
    free(second);
    free(first);
}

NOINLINE static void wait_for_ever(void) {
    for (;;)
        pause();
}

NOINLINE static void hangs(void) {
    void *block = malloc(10);
    if (block == nullptr)
        wait_for_ever();
    free(block);
}

NOINLINE static void is_killed(void) {
    void *block = malloc(10);
    if (block == nullptr)
        kill(0, SIGKILL);
    free(block);
}

NOINLINE static void only_once(void) {
    if (mkdir("seen", S_IRWXU) == 0)
        free(first_half());
}

// It allocates only if it is given the right input.
NOINLINE static void reads_input(void) {
    char text[8] = {};
    if (read(STDIN_FILENO, text, sizeof text - 1) > 0 && strcmp(text, "secret") == 0)
        crashes();
}

// The daemon writes its pid to a file, and resists all that it can.
NOINLINE static void starts_daemon(void) {
    int ends[2];
    assert(pipe(ends) == 0);
    if (fork() == 0) {
        setsid();
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, nullptr);
        char line[32];
        int size = snprintf(line, sizeof line, "%d\n", getpid());
        assert(write(open("daemons", O_WRONLY | O_CREAT | O_APPEND, S_IRWXU), line, size) == size);
        close(ends[1]);
        wait_for_ever();
    }
    close(ends[1]);
    assert(read(ends[0], &(char){}, 1) == 0);
}

NOINLINE static void hangs_with_daemon(void) {
    void *block = malloc(10);
    if (block == nullptr) {
        starts_daemon();
        wait_for_ever();
    }
    free(block);
}

// The parent has ended well by the time that its child crashes.
NOINLINE static void orphan_crashes(void) {
    pid_t parent = getpid();
    if (fork() == 0) {
        while (getppid() == parent)
            usleep(1000);
        crashes();
    }
}

// An argument that is no case is passed over.
int main(int argc, char **argv) {
    static const Case cases[] = {CASE(gives_up),
                                 CASE(tries_again),
                                 CASE(crashes),
                                 CASE(aborts),
                                 CASE(leaks),
                                 CASE(always_leaks),
                                 CASE(frees_twice),
                                 CASE(hangs),
                                 CASE(is_killed),
                                 CASE(only_once),
                                 CASE(reads_input),
                                 CASE(starts_daemon),
                                 CASE(hangs_with_daemon),
                                 CASE(orphan_crashes)};
    for (int i = 0; i + 1 < argc; i++)
        RUN_CASE(cases, argv + i);
    return 0;
}

// measure RESULT-FILE [NAME=VALUE...] PROGRAM [ARGS...]
//
// Runs a program and writes when it began, when it ended and its peak resident KiB. A child's peak
// starts from its parent's size, so the parent must be this small, and not be preloaded itself.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

int main(int argc, char **argv) {
    int program = 2;
    while (program < argc && strchr(argv[program], '='))
        putenv(argv[program++]);
    if (program >= argc)
        errx(2, "usage: measure RESULT-FILE [NAME=VALUE...] PROGRAM [ARGS...]");

    double began = clock_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[program], argv + program);
        err(127, "%s", argv[program]);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        err(2, "%s", argv[program]);
    double ended = clock_seconds();

    FILE *result = fopen(argv[1], "w");
    if (!result || fprintf(result, "%.9f %.9f %ld\n", began, ended, usage.ru_maxrss) < 0 ||
        fclose(result) != 0)
        err(2, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

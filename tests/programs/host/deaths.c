// The less common ways to die by a signal, and a log that nobody reads.
#include <fcntl.h>
#include <signal.h>

#include "steps.h"

static void by_signal(void) {
    lose(40);
    raise((int)number_argument());
}

static void by_abort_while_ignored(void) {
    lose(40);
    signal(SIGABRT, SIG_IGN);
    raise(SIGABRT);
    say("ignored");
    assert(strcmp(arguments[0], "assert") != 0);
    abort();
}

static void fill_stderr(void) {
    int flags = fcntl(STDERR_FILENO, F_GETFL);
    fcntl(STDERR_FILENO, F_SETFL, flags | O_NONBLOCK);
    while (write(STDERR_FILENO, "x", 1) == 1)
        continue;
    fcntl(STDERR_FILENO, F_SETFL, flags);
}

static void with_stderr_full(void) {
    fill_stderr();
    say("ready");
    if (strcmp(arguments[0], "error") == 0)
        free_twice();
    lose(40);
    park(NULL);
}

MAIN(CASE(by_signal), CASE(by_abort_while_ignored), CASE(with_stderr_full))

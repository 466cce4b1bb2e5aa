// The less common ways to die by a signal, and a log that nobody reads.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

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

static void by_fault_while_ignored(void) {
    int number = (int)number_argument();
    lose(40);
    signal(number, SIG_IGN);
    raise(number);
    say(signal(number, SIG_IGN) == SIG_IGN ? "ignored" : "changed");
    // Reading is a SIGBUS past the end of a file, and a SIGSEGV where it is not allowed.
    const volatile char *page = mmap(NULL, 4096, number == SIGBUS ? PROT_READ : PROT_NONE,
                                     MAP_PRIVATE, open("empty", O_RDWR | O_CREAT, 0600), 0);
    exit(*page);
}

// The shell survives its signal only if it has inherited it as ignored.
static void pass_on_an_ignored_fault(void) {
    const char *command = "kill -FPE $$; echo ignored";
    signal(SIGFPE, SIG_IGN);
    if (strcmp(arguments[0], "system") == 0)
        exit(system(command));
    pid_t child = strcmp(arguments[0], "vfork") == 0 ? vfork() : 0;
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(1);
    }
    exit(await_child(child));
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

MAIN(CASE(by_signal), CASE(by_abort_while_ignored), CASE(by_fault_while_ignored),
     CASE(pass_on_an_ignored_fault), CASE(with_stderr_full))

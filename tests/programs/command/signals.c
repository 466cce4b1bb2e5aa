// Prints its pid, then the number of each SIGINT, SIGTERM, SIGHUP or real-time signal that arrives.
// Real-time signals are queued, so one that is delivered twice shows twice.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGRTMIN, SIGRTMIN + 1};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaddset(&awaited, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (int number = 0; number != SIGHUP;) {
        number = sigwaitinfo(&awaited, NULL);
        if (number > 0) {
            printf("%d\n", number);
        }
    }
    return 3;
}

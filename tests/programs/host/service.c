// A service that obeys one letter at a time from stdin, and answers each with a line.
#include <poll.h>

#include "steps.h"

static void *volatile cache;

static void grow_by_a_mebibyte(void) {
    for (int i = 0; i < 1024; i++) {
        void **entry = malloc(1024);
        *entry = cache;
        cache = entry;
    }
}

static void churn_until_input(void) {
    say("busy");
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) != 1)
        for (int i = 0; i < 100; i++)
            churn();
}

int main(void) {
    say("ready");
    for (int letter; (letter = await_input()) != EOF;) {
        if (letter == 'b') {
            churn_until_input();
            continue;
        }
        if (letter == 'g')
            grow_by_a_mebibyte();
        else if (letter == 'l')
            lose(40);
        say("done");
    }
}

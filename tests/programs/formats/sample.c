// Does one of each thing that a report shows, in known amounts.
// Usage: sample ENTRIES [MARK_CLASS [kill]]
#include <signal.h>
#include <stdlib.h>

#define PUDDLE_OPTIONAL
#include <puddle.h>

#include "cases.h"

typedef struct Entry {
    struct Entry *next;
    char payload[48 - sizeof(void *)];
} Entry;

Entry *cache;
static volatile int three = 3;
static volatile size_t past_the_end = 21;

static void lose_blocks_under_a_name_that_tests_may_overwrite(void);

static NOINLINE void fill_cache(long count) {
    for (; count > 0; count--) {
        Entry *entry = calloc(1, sizeof *entry);
        entry->next = cache;
        cache = entry;
    }
}

static NOINLINE void churn(void) {
    for (int i = 0; i < 5000; i++) {
        free(malloc(24));
    }
}

static NOINLINE void overrun(void) {
    volatile char *block = malloc(20);
    block[past_the_end] = 0;
    free((void *)block);
}

static NOINLINE void spike(void) {
    free(malloc(1000000));
}

static NOINLINE void lose_marked(const char *class_name) {
    puddle_mark_push(class_name, "load");
    lose_blocks_under_a_name_that_tests_may_overwrite();
    puddle_mark_pop();
}

int main(int argc, char **argv) {
    fill_cache(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    lose_marked(argc > 2 ? argv[2] : "Config");
    spike();
    churn();
    overrun();
    if (argc > 3) {
        raise(SIGKILL);
    }
    return 0;
}

// Both names are long, so that a test can patch others over them in a copy of the binary.
#line 1 "file_whose_name_tests_may_overwrite_with_other_bytes.c"
static NOINLINE void lose_blocks_under_a_name_that_tests_may_overwrite(void) {
    for (int i = 0; i < three; i++) {
        *(volatile char *)malloc(100) = 0; // NOLINT(clang-analyzer-unix.Malloc): the leak
    }
}

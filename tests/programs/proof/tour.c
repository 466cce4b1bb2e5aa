// Takes the library through most of what makes it call the kernel, and checks every result. It
// accepts running out of memory. It loses 40 bytes if it can get them, and says so.
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static void *volatile held;
static sem_t is_holding;

static bool is_granted(const void *block) {
    assert(block || errno == ENOMEM);
    return block != NULL;
}

static void assert_filled(const char *block, size_t size, char fill) {
    assert(size == 0 || (block[0] == fill && memcmp(block, block + 1, size - 1) == 0));
}

NOINLINE static void use_every_size(void) {
    static const size_t sizes[] = {24, 5000, 200000, 3 << 20, 200000, 3 << 20};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        char *block = calloc(1, sizes[i]);
        if (is_granted(block)) {
            assert_filled(block, sizes[i], 0);
            free(memset(block, 1, sizes[i]));
        }
    }
    char *block = memalign(1 << 20, 100);
    assert(!is_granted(block) || (size_t)block % (1 << 20) == 0);
    for (size_t size = 0, larger = 100; larger < 10 << 20; larger *= 9) {
        char *moved = realloc(block, larger);
        if (is_granted(moved)) {
            assert_filled(moved, size, 2);
            block = memset(moved, 2, size = larger);
        }
    }
    free(block);
    malloc_trim(0);
}

static void *hold_forever(void *unused) {
    void *volatile local = malloc(100);
    sem_post(&is_holding);
    while (pause())
        (void)local;
    return unused;
}

NOINLINE static void lose_a_block(void) {
    if (is_granted(malloc(40)))
        fputs("lost 40\n", stderr);
}

int main(void) {
    held = malloc(300);
    use_every_size();
    pid_t child = fork();
    if (child == 0) {
        free(malloc(10));
        _exit(3);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
    pthread_t thread;
    sem_init(&is_holding, 0, 0);
    if (pthread_create(&thread, NULL, hold_forever, NULL) == 0)
        sem_wait(&is_holding);
    lose_a_block();
    puts("done");
}

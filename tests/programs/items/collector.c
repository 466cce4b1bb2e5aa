// Maps memory while a thread that reports items is suspended, as a collector does that stops the
// world.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define PUDDLE_OPTIONAL
#include <puddle.h>

#define ROUNDS 12
#define SLOTS 512
#define SLOT 16
#define MAPPING_SIZE 65536

static char arena[SLOTS * SLOT];
static atomic_bool is_under_way;
static atomic_bool is_over;
static int stopped[2];
static int resumed[2];

static void *use_pool(void *) {
    while (!is_over) {
        for (size_t i = 0; i < SLOTS; i++) {
            puddle_item_add(arena + i * SLOT, SLOT);
        }
        puddle_item_release_all(arena, sizeof arena);
        is_under_way = true;
    }
    return NULL;
}

static void wait_in_handler(int) {
    char byte = 0;
    assert(write(stopped[1], &byte, 1) == 1 && read(resumed[0], &byte, 1) == 1);
}

static void map_while_suspended(pthread_t thread) {
    char byte;
    pthread_kill(thread, SIGUSR1);
    assert(read(stopped[0], &byte, 1) == 1);
    void *start = mmap(NULL, MAPPING_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(start != MAP_FAILED && munmap(start, MAPPING_SIZE) == 0);
    assert(write(resumed[1], &byte, 1) == 1);
}

int main(void) {
    assert(pipe(stopped) == 0 && pipe(resumed) == 0);
    signal(SIGUSR1, wait_in_handler);
    pthread_t thread;
    assert(pthread_create(&thread, NULL, use_pool, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (is_under_way = false; !is_under_way;) {
            usleep(200);
        }
        map_while_suspended(thread);
    }
    is_over = true;
    pthread_join(thread, NULL);
    return 0;
}

// costs NAME [NUMBER...]
//
// Programs that are cheap under glibc and that a design can make dear: by its threads, sites, size
// classes or forks. Each prints "done". The table at the end has their arguments.
#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t first, second, third; // the numbers on the command line
static pthread_barrier_t all_done;
static void *volatile kept;

static void *written(size_t size, size_t length) {
    void *block = malloc(size);
    if (!block)
        err(1, "malloc");
    return memset(block, 1, length);
}

static void keep(void *block) {
    *(void **)block = kept;
    kept = block;
}

static void run_threads(size_t count, void *(*work)(void *number)) {
    pthread_t *threads = written(count * sizeof *threads, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_barrier_init(&all_done, nullptr, (unsigned)count);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, work, (void *)i) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], nullptr);
    free(threads);
}

static void *churn_then_idle(void *number) {
    unsigned seed = (unsigned)(size_t)number;
    for (size_t i = 0; i < 5000; i++)
        free(written(1 + (size_t)rand_r(&seed) % second, 1));
    pthread_barrier_wait(&all_done);
    return nullptr;
}

static void threads(void) {
    run_threads(first, churn_then_idle);
}

// Each pair of bits in `path` chooses one of four calls, so each path is a stack of its own.
[[gnu::noinline]] static void descend(size_t path, int levels) {
    // The comments keep the compiler from merging the calls, or making them jumps.
    if (levels == 0) {
        free(written(16, 0));
    } else if (path % 4 == 0) { // NOLINT(bugprone-branch-clone)
        descend(path / 4, levels - 1);
        __asm__ volatile("/* 0 */");
    } else if (path % 4 == 1) {
        descend(path / 4, levels - 1);
        __asm__ volatile("/* 1 */");
    } else if (path % 4 == 2) {
        descend(path / 4, levels - 1);
        __asm__ volatile("/* 2 */");
    } else {
        descend(path / 4, levels - 1);
        __asm__ volatile("/* 3 */");
    }
}

static void use_sites(size_t count) {
    for (size_t path = 0; path < count; path++)
        descend(path, 12);
}

static void *use_sites_then_idle(void *) {
    use_sites(second);
    pthread_barrier_wait(&all_done);
    return nullptr;
}

static void sites(void) {
    run_threads(first, use_sites_then_idle);
}

// Allocates and writes `count` blocks, then frees all but one in `spacing`.
static void leave_survivors(size_t size, size_t count, size_t spacing) {
    static void *blocks[1 << 20];
    for (size_t i = 0; i < count; i++)
        blocks[i] = written(size, size);
    for (size_t i = 0; i < count; i++)
        if (i % spacing == 0)
            keep(blocks[i]);
        else
            free(blocks[i]);
}

// Each round fills 20 MB with blocks of a new size, and keeps one in every 60 KB.
static void frag(void) {
    for (size_t round = 0, size = 16; round < first; round++, size += size > 128 ? size / 8 : 16)
        leave_survivors(size, 20'000'000 / (size + 16), 60'000 / (size + 16) + 1);
}

static void medium(void) {
    kept = written(second * sizeof kept, 0);
    void **blocks = (void **)kept;
    for (size_t i = 0; i < second; i++)
        blocks[i] = written(first, third);
}

static void trim(void) {
    leave_survivors(1000, first, 100);
    malloc_trim(0);
    char sizes[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(sizes, sizeof sizes, file) || fclose(file) != 0)
        err(1, "statm");
    printf("resident_bytes=%ld\n", strtol(strchr(sizes, ' '), nullptr, 10) * getpagesize());
}

static void run_children(size_t count, void (*work)(void)) {
    for (size_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            work();
            _exit(0);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
            errx(1, "a child failed");
    }
}

static void exec_true(void) {
    execl("/bin/true", "true", nullptr);
    _exit(1);
}

static void forksites(void) {
    use_sites(first);
    run_children(second, exec_true);
}

static void lose_a_block(void) {
    written(8, 0);
}

static void forks(void) {
    for (size_t i = 0; i < first; i++)
        keep(written(64, 64));
    run_children(second, lose_a_block);
}

static const struct {
    const char *name;
    const char *usage;
    int numbers;
    void (*run)(void);
} cases[] = {
    {"threads", "THREADS LARGEST-SIZE", 2, threads},
    {"sites", "THREADS SITES", 2, sites},
    {"frag", "ROUNDS", 1, frag},
    {"medium", "SIZE BLOCKS BYTES-WRITTEN", 3, medium},
    {"trim", "BLOCKS", 1, trim},
    {"forksites", "SITES CHILDREN", 2, forksites},
    {"forks", "BLOCKS CHILDREN", 2, forks},
};

int main(int argc, char **argv) {
    size_t *numbers[] = {&first, &second, &third};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc == 2 + cases[i].numbers && strcmp(argv[1], cases[i].name) == 0) {
            for (int n = 0; n < cases[i].numbers; n++)
                *numbers[n] = strtoul(argv[2 + n], nullptr, 10);
            cases[i].run();
            return puts("done") < 0;
        }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        warnx("usage: costs %s %s", cases[i].name, cases[i].usage);
    return 2;
}

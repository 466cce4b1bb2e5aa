// The statistics calls answer for the heap that is really in use. Every case passes under glibc.
#include "allocators.h"
#include "cases.h"

static size_t bytes_in_use(void) {
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
#else
    struct mallinfo info = mallinfo();
#endif
    return (size_t)info.uordblks + (size_t)info.hblkhd;
}

static void options_are_accepted(void) {
    const int options[] = {M_CHECK_ACTION, M_MMAP_MAX, M_MMAP_THRESHOLD, M_MXFAST,
                           M_PERTURB,      M_TOP_PAD,  M_TRIM_THRESHOLD, M_ARENA_MAX};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert(mallopt(options[i], 64) == 1);
    free(malloc(100));
}

static void use_is_counted(void) {
    for (size_t size = 2000; size <= 20000000; size *= 10) {
        size_t before = bytes_in_use();
        void *block = malloc(size);
        assert(bytes_in_use() >= before + size);
        free(block);
        assert(bytes_in_use() < before + size);
    }
}

static void *allocate_a_little(void *unused) {
    free(malloc(32));
    return unused;
}

static void threads_leave_nothing(void) {
    on_threads(1, allocate_a_little);
    size_t before = bytes_in_use();
    for (size_t i = 0; i < 1000; i++)
        on_threads(1, allocate_a_little);
    assert(bytes_in_use() <= before + 1000);
}

static void *describe_or_allocate(void *number) {
    unsigned seed = (unsigned)(uintptr_t)number;
    for (size_t i = 0; i < 5000; i++)
        free(malloc(random_size(&seed)));
    if (!number)
        assert(malloc_info(0, stdout) == 0 && malloc_info(1, stdout) == EINVAL);
    return NULL;
}

static void info_among_threads(void) {
    on_threads(4, describe_or_allocate);
}

static void *print_and_wait(void *unused) {
    malloc_stats();
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return unused;
}

static void stats_leave_the_thread_cancellable(void) {
    pthread_t thread;
    void *result = NULL;
    assert(pthread_create(&thread, NULL, print_and_wait, NULL) == 0);
    pthread_join(thread, &result);
    assert(result == PTHREAD_CANCELED);
}

int main(int argc, char **argv) {
    (void)argc;
    const Case cases[] = {CASE(options_are_accepted), CASE(use_is_counted),
                          CASE(threads_leave_nothing), CASE(info_among_threads),
                          CASE(stats_leave_the_thread_cancellable)};
    return RUN_CASE(cases, argv);
}

#include "support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/libc.h"

typedef struct {
    pid_t id;
    uintptr_t on_its_stack;
    bool is_dead;
} Ended;

static void *note_and_end(void *context) {
    Ended *ended = context;
    ended->on_its_stack = (uintptr_t)__builtin_frame_address(0);
    __atomic_store_n(&ended->id, gettid(), __ATOMIC_RELEASE);
    return NULL;
}

static void note_dead(Range dead, void *context) {
    Ended *ended = context;
    ended->is_dead |= dead.start <= ended->on_its_stack && ended->on_its_stack < dead.end;
}

static void *publish_nothing(const char *) {
    return NULL;
}

// glibc 2.33 has its ring of stacks in use in the loader, as later ones do, but does not say so.
Test(libc, finds_an_ended_thread_as_on_glibc_2_33) {
    enum { OFFSET = 2 }; // in a member's description
    const char *const *loaders = dlsym(RTLD_DEFAULT, "__nptl_rtld_global");
    const uint32_t *ring = dlsym(RTLD_DEFAULT, "_thread_db_rtld_global__dl_stack_used");
    const uint32_t *link = dlsym(RTLD_DEFAULT, "_thread_db_pthread_list");
    if (loaders == NULL || ring == NULL || link == NULL || link[OFFSET] != 704) {
        cr_skip_test("this glibc's descriptors are not laid out as those of 2.33 on x86-64");
    }

    Ended ended = {0};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, note_and_end, &ended), 0);
    while (__atomic_load_n(&ended.id, __ATOMIC_ACQUIRE) == 0 ||
           syscall(SYS_tgkill, getpid(), ended.id, 0) == 0) {
        usleep(1000);
    }

    const void *empty_ring[2] = {empty_ring, empty_ring};
    uintptr_t head = (uintptr_t)*loaders + ring[OFFSET];
    LibcModules modules = {.find_export = publish_nothing,
                           .libpthread_data = {(uintptr_t)empty_ring, (uintptr_t)(empty_ring + 2)},
                           .loader_data = {head, head + sizeof empty_ring}};
    Arena arena = {0};
    AddressSpace space;
    address_space_open(&space, &arena);
    cr_assert(libc_each_dead_stack(&modules, &space, note_dead, &ended));
    cr_assert(ended.is_dead);

    modules.libpthread_data = (Range){0};
    cr_assert_not(libc_each_dead_stack(&modules, &space, note_dead, &ended));
    address_space_close(&space);
    pthread_join(thread, NULL);
}

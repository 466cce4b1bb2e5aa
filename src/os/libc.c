#include "os/libc.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/compiler.h"
#include "base/numbers.h"

// A thread's descriptor, at which pthread_t points, as it was up to glibc 2.33. Later versions
// publish their layout.
#if defined(__x86_64__)
#define OLD_MULTIPLE_THREADS_OFFSET 24
#define OLD_LINK_OFFSET 704
#define OLD_DESCRIPTOR_SIZE 2304
#else
#define OLD_MULTIPLE_THREADS_OFFSET 0
#define OLD_LINK_OFFSET 192
#define OLD_DESCRIPTOR_SIZE 1792
#endif
#define OLD_ID_OFFSET (OLD_LINK_OFFSET + 16)
#define OLD_STATE_OFFSET (OLD_LINK_OFFSET + 72)
#define OLD_STATE_RELEASED 0x20 // joined, or detached and ended

#define LOADER_ARGUMENT_LIMIT 24

#define STREAM_HAS_PROGRAMS_BUFFER 1
#define STREAM_IS_UNBUFFERED 2

// A list that is longer than this has been damaged into a loop.
#define LIST_LIMIT ((size_t)1 << 20)

// Both are weak: the loader, which defines the first, must not become a needed library, and the
// second came with glibc 2.32.
extern void *__libc_stack_end __attribute__((weak));      // NOLINT(bugprone-reserved-identifier)
extern char __libc_single_threaded __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

uintptr_t libc_initial_stack(void) {
    return (uintptr_t)__libc_stack_end;
}

// True of a count, followed by that many pointers to strings higher up the stack, and then NULL.
static bool is_argument_count(const uintptr_t *word) {
    uintptr_t count = 0;
    while (word[1 + count] > (uintptr_t)word) {
        count++;
    }
    return count != 0 && count == *word && word[1 + count] == 0;
}

// When an older loader is run as a command, it moves the stack pointer up past its own arguments,
// and its frames then overwrite them. The answer is kept, since a program may change its arguments.
static const uintptr_t *find_argument_count(void) {
    static const uintptr_t *found;
    if (LOAD_RELAXED(found) == NULL) {
        const uintptr_t *first = __libc_stack_end;
        const uintptr_t *word = first;
        while (getauxval(AT_BASE) == 0 && word < first + LOADER_ARGUMENT_LIMIT &&
               !is_argument_count(word)) {
            word++;
        }
        STORE_RELAXED(found, word < first + LOADER_ARGUMENT_LIMIT ? word : first);
    }
    return LOAD_RELAXED(found);
}

char **libc_initial_arguments(void) {
    return (char **)find_argument_count() + 1;
}

char **libc_initial_environment(void) {
    return libc_initial_arguments() + *find_argument_count() + 1;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
// NOLINTEND(bugprone-reserved-identifier)

void libc_lock_streams(void) {
    _IO_list_lock();
}

void libc_unlock_streams(void) {
    _IO_list_unlock();
}

void libc_reset_streams_lock(void) {
    _IO_list_resetlock();
}

bool libc_is_single_threaded(void) {
    if (&__libc_single_threaded != NULL) {
        return __libc_single_threaded != 0;
    }
    return *(const int *)(pthread_self() + OLD_MULTIPLE_THREADS_OFFSET) == 0;
}

// The descriptors are linked in rings, each of which has one link that is only its head.
typedef struct Link {
    const struct Link *next;
    const struct Link *previous;
} Link;

typedef struct {
    const AddressSpace *space;
    size_t link_offset;
    size_t id_offset; // of the thread's id, which is no longer positive once it has ended
    size_t descriptor_size;
    void (*visit)(Range dead, void *context);
    void *context;
} Threads;

// Where a descriptor keeps its stack's start and size is not published. They are the two adjacent
// words that describe whole pages around the descriptor itself. Empty if there are none.
static Range stack_of(const Threads *threads, uintptr_t descriptor) {
    uintptr_t past = descriptor + threads->descriptor_size;
    if (descriptor % sizeof(uintptr_t) != 0 || past < descriptor ||
        !address_space_can_read(threads->space, (Range){descriptor, past})) {
        return (Range){0};
    }
    const Mapping *mapping = address_space_after(threads->space, descriptor);
    for (const uintptr_t *word = (const uintptr_t *)(descriptor + threads->link_offset);
         word + 1 < (const uintptr_t *)past; word++) {
        Range stack = {word[0], word[0] + word[1]};
        if ((stack.start | stack.end) % SMALLEST_PAGE_SIZE == 0 && stack.start != 0 &&
            stack.start < descriptor && past <= stack.end && stack.end <= mapping->range.end) {
            return (Range){MAX(stack.start, mapping->range.start), stack.end};
        }
    }
    return (Range){0};
}

// A thread may have been stopped while it changed a ring, but libc keeps the forward links whole.
static bool is_ring_of_stacks(const Threads *threads, const Link *head) {
    const Link *link = head->next;
    for (size_t i = 0; link != head && i < LIST_LIMIT; i++, link = link->next) {
        if (stack_of(threads, (uintptr_t)link - threads->link_offset).end == 0) {
            return false;
        }
    }
    return link == head;
}

static void visit_ring(const Threads *threads, const Link *head, bool is_of_released) {
    for (const Link *link = head->next; link != head; link = link->next) {
        uintptr_t descriptor = (uintptr_t)link - threads->link_offset;
        Range stack = stack_of(threads, descriptor);
        if (is_of_released) {
            threads->visit(stack, threads->context);
        } else if (*(const int *)(descriptor + threads->id_offset) <= 0) {
            threads->visit((Range){stack.start, descriptor}, threads->context);
        }
    }
}

// Searches a module's variables for the heads of rings. False if there is none.
static bool visit_rings_in(const Threads *threads, Range data) {
    bool has_ring = false;
    for (const Link *head = (const Link *)round_up(data.start, alignof(Link));
         (uintptr_t)(head + 1) <= data.end; head = (const Link *)&head->previous) {
        if (head->next != NULL && is_ring_of_stacks(threads, head)) {
            const char *first = (const char *)head->next - OLD_LINK_OFFSET;
            has_ring = true;
            visit_ring(threads, head,
                       head->next != head &&
                           (*(const int *)(first + OLD_STATE_OFFSET) & OLD_STATE_RELEASED) != 0);
        }
    }
    return has_ring;
}

// Before 2.34 the heads are not published. They are libpthread's variables, except that in 2.33 the
// ring of stacks in use is the loader's.
static bool visit_old_rings(Threads *threads, const LibcModules *modules) {
    threads->link_offset = OLD_LINK_OFFSET;
    threads->id_offset = OLD_ID_OFFSET;
    threads->descriptor_size = OLD_DESCRIPTOR_SIZE;
    if (!visit_rings_in(threads, modules->libpthread_data)) {
        return false;
    }
    visit_rings_in(threads, modules->loader_data);
    return true;
}

// How libc describes a member of a structure to debuggers.
typedef struct {
    uint32_t bits;
    uint32_t count;
    uint32_t offset;
} Member;

bool libc_each_dead_stack(const LibcModules *modules, const AddressSpace *space,
                          void (*visit)(Range dead, void *context), void *context) {
    if (libc_is_single_threaded()) {
        return true;
    }
    Threads threads = {.space = space, .visit = visit, .context = context};
    const char *const *loaders_data = modules->find_export("__nptl_rtld_global");
    const Member *in_use = modules->find_export("_thread_db_rtld_global__dl_stack_used");
    const Member *link = modules->find_export("_thread_db_pthread_list");
    const Member *id = modules->find_export("_thread_db_pthread_tid");
    const uint32_t *size = modules->find_export("_thread_db_sizeof_pthread");
    if (loaders_data == NULL || in_use == NULL || link == NULL || id == NULL || size == NULL) {
        return visit_old_rings(&threads, modules);
    }
    threads.link_offset = link->offset;
    threads.id_offset = id->offset;
    threads.descriptor_size = *size;
    // Three heads lie side by side: of libc's stacks in use, of the program's own, and of those
    // kept for reuse.
    const Link *used = (const Link *)(*loaders_data + in_use->offset);
    const Link *released = used + 2;
    if (!is_ring_of_stacks(&threads, used) || !is_ring_of_stacks(&threads, released)) {
        return false;
    }
    visit_ring(&threads, used, false);
    visit_ring(&threads, released, true);
    return true;
}

void libc_each_dropped_at_exit(const LibcModules *modules, const AddressSpace *space,
                               void (*visit)(Range words, void *context), void *context) {
    const struct _IO_FILE *const *first = modules->find_export("_IO_list_all");
    const struct _IO_FILE *stream = first != NULL ? *first : NULL;
    for (size_t i = 0;
         i < LIST_LIMIT && stream != NULL &&
         address_space_can_read(space, (Range){(uintptr_t)stream, (uintptr_t)(stream + 1)});
         i++, stream = stream->_chain) {
        int kind = stream->_flags & (STREAM_HAS_PROGRAMS_BUFFER | STREAM_IS_UNBUFFERED);
        bool was_used = stream->_mode != 0;
        if (kind == STREAM_HAS_PROGRAMS_BUFFER && was_used) {
            visit((Range){(uintptr_t)&stream->_IO_read_ptr, (uintptr_t)(&stream->_IO_buf_end + 1)},
                  context);
        }
    }
}

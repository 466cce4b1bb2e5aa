// The calls by which a program maps memory for itself. Each goes on to the next definition
// unchanged, and is recorded if it succeeded.
#include "mapping_calls.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/items.h"
#include "core/mapped_ranges.h"
#include "interpose.h"
#include "os/system_call.h"
#include "process/life.h"
#include "process/sanitized.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define REMAP_KEEPS_OLD 4 // MREMAP_DONTUNMAP, which older headers lack

// One call in the words of the system call that it stands for.
typedef struct {
    Call call;
    uintptr_t address;
    size_t size;
    size_t new_size;
    int flags;
    uint64_t began;
    uintptr_t result; // for brk and sbrk: the new end, where `address` is the old one
    Caller caller;
} MappingCall;

static Range pages_from(uintptr_t start, size_t size) {
    return pages_around((Range){start, start + size});
}

static MappingChange change_of(const MappingCall *made) {
    MappingChange change = {.began = made->began, .call = made->call};
    switch (made->call) {
    case CALL_MMAP:
        change.added = pages_from(made->result, made->size);
        change.is_at_address = made->address == made->result;
        break;
    case CALL_MREMAP:
        if ((made->flags & REMAP_KEEPS_OLD) == 0) {
            change.removed = pages_from(made->address, made->size);
        }
        change.added = pages_from(made->result, made->new_size);
        change.is_at_address = (made->flags & MREMAP_FIXED) != 0;
        break;
    case CALL_MUNMAP:
        change.removed = pages_from(made->address, made->size);
        break;
    default: // whichever of the two runs backwards is empty
        change.added = (Range){made->address, made->result};
        change.removed = (Range){made->result, made->address};
        change.is_at_address = true;
    }
    return change;
}

// Only a mapping that is resized where it lies keeps what it held.
static void end_items(const MappingChange *change) {
    if (change->removed.start == change->added.start) {
        items_note_unmapped((Range){change->added.end, change->removed.end});
    } else {
        items_note_unmapped(change->removed);
        items_note_unmapped(change->added);
    }
}

// A program may count on finding the addresses that it has unmapped still free, so whatever memory
// Puddle needs for the record is taken from elsewhere.
SLOW_PATH static void *record(MappingCall *made) {
    residue_note_depth();
    MappingChange change = change_of(made);
    bool matters = change.added.start < change.added.end ||
                   (change.removed.start < change.removed.end && mapped_ranges_exist());
    if (matters && !sanitizer_is_present()) {
        bool was_apart = pages_keep_apart(true);
        if (!life_is_starting() && life_start()) {
            end_items(&change);
            mapped_ranges_change(&change, made->caller);
        }
        pages_keep_apart(was_apart);
    }
    // The caller's frame must not go on pointing to the mapping: os/residue.h.
    uintptr_t result = made->result;
    STORE_RELAXED(made->address, 0);
    STORE_RELAXED(made->result, 0);
    return (void *)result;
}

// Records a call that has succeeded, and returns `result` either way.
SLOW_PATH static void *finish(MappingCall *made, void *result) {
    made->result = (uintptr_t)result;
    return result != MAP_FAILED ? WITHOUT_RESIDUE(record(made)) : result;
}

#define BEGIN(kind, ...)                                                                           \
    {.call = (kind), .began = mapped_ranges_moment(), .caller = CALLER, __VA_ARGS__}

EXPORT void *mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    MappingCall made = BEGIN(CALL_MMAP, .address = (uintptr_t)start, .size = size);
    return finish(&made, NEXT(mmap)(start, size, protection, flags, file, offset));
}

EXPORT void *mmap64(void *start, size_t size, int protection, int flags, int file, off64_t offset) {
    MappingCall made = BEGIN(CALL_MMAP, .address = (uintptr_t)start, .size = size);
    return finish(&made, NEXT(mmap64)(start, size, protection, flags, file, offset));
}

EXPORT int munmap(void *start, size_t size) {
    MappingCall made = BEGIN(CALL_MUNMAP, .address = (uintptr_t)start, .size = size);
    return (int)(intptr_t)finish(&made, (void *)(intptr_t)NEXT(munmap)(start, size));
}

// The fifth argument is passed on whether or not there was one, since flags decide if it is read.
EXPORT void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *place = va_arg(rest, void *);
    va_end(rest);
    MappingCall made = BEGIN(CALL_MREMAP, .address = (uintptr_t)start, .size = size,
                             .new_size = new_size, .flags = flags);
    return finish(&made, NEXT(mremap)(start, size, new_size, flags, place));
}

// MAP_FAILED if a sandbox forbids asking.
static void *present_break(void) {
    long end = SYSTEM_CALL(SYS_brk, 0);
    return system_call_failed(end) ? MAP_FAILED : (void *)end;
}

static void finish_moving_break(MappingCall *made) {
    if (made->address != (uintptr_t)MAP_FAILED) {
        finish(made, present_break());
    }
}

EXPORT int brk(void *end) {
    MappingCall made = BEGIN(CALL_BRK, .address = (uintptr_t)present_break());
    int result = NEXT(brk)(end);
    finish_moving_break(&made);
    return result;
}

EXPORT void *sbrk(intptr_t increment) {
    MappingCall made = BEGIN(CALL_SBRK);
    char *old_end = NEXT(sbrk)(increment);
    if (old_end != MAP_FAILED) {
        made.address = (uintptr_t)old_end;
        finish(&made, old_end + increment);
    }
    return old_end;
}

long mapping_calls_make(SystemCall *next, long number, const long arguments[6], Caller caller) {
    MappingCall made = {.call = number == SYS_mmap     ? CALL_MMAP
                                : number == SYS_munmap ? CALL_MUNMAP
                                : number == SYS_mremap ? CALL_MREMAP
                                                       : CALL_BRK,
                        .address =
                            (uintptr_t)(number == SYS_brk ? (long)present_break() : arguments[0]),
                        .size = (size_t)arguments[1],
                        .new_size = (size_t)arguments[2],
                        .flags = (int)arguments[3],
                        .began = mapped_ranges_moment(),
                        .caller = caller};
    long result = next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
    if (number == SYS_brk) {
        finish_moving_break(&made);
        return result;
    }
    return (long)finish(&made, (void *)result);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

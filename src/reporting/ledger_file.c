#include "reporting/ledger_file.h"

#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/locking.h"
#include "os/files.h"
#include "os/pages.h"
#include "os/sandbox.h"
#include "os/system_call.h"

static char file_path[PATH_MAX];
static KeptFile kept;

// Of the file in memory: its size, and where the part that no chunk has yet begins.
static size_t file_size;
static size_t next_offset;

// While the ledger starts, the file's descriptor. After that, its page at `next_offset`.
static int starting_descriptor = -1;
static char *frontier;

static bool map_chunk(int descriptor, char *chunk, size_t left, size_t position) {
    return pages_map_as(chunk + left, LEDGER_CHUNK_SIZE - left, PROT_READ | PROT_WRITE, MAP_SHARED,
                        descriptor, position * LEDGER_CHUNK_SIZE + left) != NULL;
}

// This is quicker than stretching, which faults pages in and moves them twice.
static bool share_by_descriptor(char *chunk, size_t left, size_t used, size_t position) {
    return (used == left || SYSTEM_CALL(SYS_pwrite64, starting_descriptor, chunk + left,
                                        used - left, next_offset + left) == (long)(used - left)) &&
           map_chunk(starting_descriptor, chunk, left, position);
}

// A mapping can be stretched over more of its file, which takes no descriptor.
static bool share_by_stretching(char *chunk, size_t left, size_t used) {
    size_t size = LEDGER_CHUNK_SIZE;
    if (frontier == NULL) {
        return false;
    }
    if (locking_has_started()) {
        pages_unlock(frontier, page_size()); // or all that it is stretched over would be locked
    }
    long piece = SYSTEM_CALL(SYS_mremap, frontier, page_size(), size + page_size(), MREMAP_MAYMOVE);
    if (system_call_failed(piece)) {
        return false;
    }
    frontier = (char *)piece + size;
    pages_unmap((char *)piece, left);
    char *rest = memcpy((char *)piece + left, chunk + left, used - left);
    return !system_call_failed(SYSTEM_CALL(SYS_mremap, rest, size - left, size - left,
                                           MREMAP_MAYMOVE | MREMAP_FIXED, chunk + left));
}

static bool share_in_memory(char *chunk, size_t left, size_t used, size_t position) {
    if (next_offset + LEDGER_CHUNK_SIZE > file_size) {
        return false;
    }
    if (starting_descriptor < 0 || !share_by_descriptor(chunk, left, used, position)) {
        ledger_file_settle();
        if (!share_by_stretching(chunk, left, used)) {
            return false;
        }
    }
    next_offset += LEDGER_CHUNK_SIZE;
    return true;
}

LedgerSharer *ledger_file_use_memory(int descriptor, bool may_write) {
    struct stat status;
    if (!file_status(descriptor, &status) || status.st_size == 0) {
        file_close(descriptor);
        return NULL;
    }
    starting_descriptor = descriptor;
    file_size = (size_t)status.st_size;
    next_offset = 0;
    // A complaint must not reach the file as stderr, and an unknown filter may kill for pwrite.
    if (!may_write || descriptor <= STDERR_FILENO || sandbox_is_active() ||
        sandbox_is_inherited()) {
        ledger_file_settle();
    }
    return share_in_memory;
}

void ledger_file_settle(void) {
    if (starting_descriptor >= 0) {
        frontier = pages_map_as(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED,
                                starting_descriptor, next_offset);
        file_close(starting_descriptor);
        starting_descriptor = -1;
    }
}

static int open_file(void) {
    return file_open(file_path, O_RDWR | O_APPEND | O_NOFOLLOW);
}

// Writing the chunk first, rather than leaving a hole, turns a full disk into an error here instead
// of a SIGBUS later. The lock lasts as long as the mapping, and tells readers that the process
// does. So a fork child leaves no part of this chunk mapped from its parent's file.
static bool share_on_disk(char *chunk, size_t, size_t used, size_t position) {
    static char zeros[LEDGER_CHUNK_SIZE];
    int held = kept_file_descriptor(&kept);
    int descriptor = held >= 0 ? held : open_file();
    SYSTEM_CALL(SYS_flock, descriptor, LOCK_SH | LOCK_NB);
    bool is_shared = file_write(descriptor, chunk, used) == 0 &&
                     file_write(descriptor, zeros, LEDGER_CHUNK_SIZE - used) == 0 &&
                     map_chunk(descriptor, chunk, 0, position);
    if (held < 0) {
        file_close(descriptor);
    }
    return is_shared;
}

LedgerSharer *ledger_file_create(const char *path) {
    int descriptor = path != NULL ? file_open(path, O_WRONLY | O_CREAT | O_EXCL) : -1;
    file_close(descriptor);
    return descriptor >= 0 && file_join_path(file_path, sizeof file_path, "", path) ? share_on_disk
                                                                                    : NULL;
}

void ledger_file_keep(void) {
    if (file_path[0] != '\0') {
        int descriptor = open_file();
        kept_file_hold(&kept, descriptor);
        file_close(descriptor);
    }
}

void ledger_file_remove(void) {
    if (file_path[0] != '\0') {
        file_remove(file_path);
    }
}

void ledger_file_forget(void) {
    kept_file_drop(&kept);
    ledger_file_settle(); // a signal handler may fork while its process starts
    if (file_path[0] != '\0') {
        file_path[0] = '\0';
    }
    if (frontier != NULL) {
        pages_unmap(frontier, page_size());
        frontier = NULL;
    }
}

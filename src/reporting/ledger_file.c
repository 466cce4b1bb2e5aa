#include "reporting/ledger_file.h"

#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "heap/locking.h"
#include "os/files.h"
#include "os/pages.h"
#include "os/system_call.h"

static char file_path[PATH_MAX];
static KeptFile kept;

// The first page of the file in memory that no chunk has yet, and how many bytes lie from there on.
static char *frontier;
static size_t room;

// A mapping can be stretched over more of its file, which takes no descriptor.
static bool share_in_memory(char *chunk, size_t left, size_t used, size_t) {
    size_t size = LEDGER_CHUNK_SIZE;
    if (locking_has_started()) {
        pages_unlock(frontier, page_size()); // or all that it is stretched over would be locked
    }
    long piece = room < size ? -ENOSPC
                             : SYSTEM_CALL(SYS_mremap, frontier, page_size(), size + page_size(),
                                           MREMAP_MAYMOVE);
    if (system_call_failed(piece)) {
        return false;
    }
    frontier = (char *)piece + size;
    room -= size;
    pages_unmap((char *)piece, left);
    char *rest = memcpy((char *)piece + left, chunk + left, used - left);
    return !system_call_failed(SYSTEM_CALL(SYS_mremap, rest, size - left, size - left,
                                           MREMAP_MAYMOVE | MREMAP_FIXED, chunk + left));
}

LedgerSharer *ledger_file_use_memory(int descriptor) {
    struct stat status;
    char *page =
        file_status(descriptor, &status) && status.st_size != 0
            ? pages_map_as(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : NULL;
    if (page == NULL) {
        return NULL;
    }
    frontier = page;
    room = (size_t)status.st_size;
    return share_in_memory;
}

static int open_file(void) {
    return file_open(file_path, O_RDWR | O_APPEND | O_NOFOLLOW);
}

// Writing the chunk first, rather than leaving a hole, turns a full disk into an error here instead
// of a SIGBUS later. The lock lasts as long as the mapping, and tells readers that the process
// does.
static bool share_on_disk(char *chunk, size_t left, size_t used, size_t position) {
    static char zeros[LEDGER_CHUNK_SIZE];
    int held = kept_file_descriptor(&kept);
    int descriptor = held >= 0 ? held : open_file();
    SYSTEM_CALL(SYS_flock, descriptor, LOCK_SH | LOCK_NB);
    bool is_shared =
        file_write(descriptor, zeros, left) == 0 &&
        file_write(descriptor, chunk + left, used - left) == 0 &&
        file_write(descriptor, zeros, LEDGER_CHUNK_SIZE - used) == 0 &&
        pages_map_as(chunk + left, LEDGER_CHUNK_SIZE - left, PROT_READ | PROT_WRITE, MAP_SHARED,
                     descriptor, position * LEDGER_CHUNK_SIZE + left) != NULL;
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
    if (file_path[0] != '\0') {
        file_path[0] = '\0';
    }
    if (frontier != NULL) {
        pages_unmap(frontier, page_size());
        frontier = NULL;
    }
}

#include "cli/commands/live_names.h"

#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/records/process.h"

void namer_follow_process(Namer *namer, pid_t pid) {
    if (!process_has_other_root(pid)) {
        return;
    }
    Search *search = &namer->search;
    size_t capacity = search->folder_count;
    search->folders = (const char **)must(
        arena_grow(namer->arena, (void *)search->folders, &capacity, capacity + 1, sizeof(char *)));
    search->folders[search->folder_count++] = path_format(namer->arena, "/proc/%d/root", pid);
}

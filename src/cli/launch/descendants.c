#include "cli/launch/descendants.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "os/files.h"

typedef struct {
    Arena arena;
    pid_t *pids;
    size_t count;
    size_t capacity;
} Family;

void descendants_adopt(void) {
    Arena arena = {};
    const char *list = path_format(&arena, "/proc/self/task/%d/children", getpid());
    if (access(list, R_OK) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        die("cannot keep track of the program's processes through %s: %m", list);
    }
    arena_release(&arena);
}

// The kernel lists a child under the thread that started it.
static void add_children(Family *family, pid_t parent, pid_t spared) {
    glob_t lists = {};
    glob(path_format(&family->arena, "/proc/%d/task/*/children", parent), 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        int list = open(lists.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        char *rest = file_read_all(list, &family->arena, &(size_t){});
        file_close(list);
        for (pid_t child; rest != NULL && (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
            family->pids = must(arena_grow(&family->arena, family->pids, &family->capacity,
                                           family->count + 1, sizeof child));
            family->pids[family->count] = child;
            family->count += child != spared;
        }
    }
    globfree(&lists);
}

size_t descendants_signal(int number, pid_t spared) {
    Family family = {};
    add_children(&family, getpid(), spared);
    for (size_t i = 0; i < family.count; i++) {
        add_children(&family, family.pids[i], spared);
    }
    size_t taken = 0;
    for (size_t i = 0; i < family.count; i++) {
        taken += kill(family.pids[i], number) == 0;
    }
    arena_release(&family.arena);
    return taken;
}

// The orphans of each round pass to this process, and are killed in the next.
void descendants_end(pid_t spared) {
    for (bool has_ended_some = true; has_ended_some;) {
        Family family = {};
        add_children(&family, getpid(), spared);
        has_ended_some = false;
        for (size_t i = 0; i < family.count; i++) {
            has_ended_some |=
                kill(family.pids[i], SIGKILL) == 0 && waitpid(family.pids[i], NULL, 0) > 0;
        }
        arena_release(&family.arena);
    }
}

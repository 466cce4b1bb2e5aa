#include "reporting/environment.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/preload_list.h"
#include "os/process.h"
#include "reporting/library_path.h"
#include "trace/module.h"

static char *absolute_preload(void) {
    static char entry[2 * PATH_MAX];
    const char *list = process_variable(PRELOAD_VARIABLE);
    const char *name = module_of_puddle()->l_name;
    const char *path = library_path();
    if (list == NULL || name[0] == '/' || strpbrk(path, PRELOAD_SEPARATORS) != NULL) {
        return NULL;
    }
    for (PreloadItem item = {}; preload_list_find(list, name, &item);) {
        if (item.end - item.start == strlen(name)) {
            int size = snprintf(entry, sizeof entry, PRELOAD_ENTRY "%.*s%s%s", (int)item.start,
                                list, path, list + item.end);
            return size < (int)sizeof entry ? entry : NULL;
        }
    }
    return NULL;
}

static bool same_name(const char *entry, const char *other) {
    return other != NULL && strncmp(entry, other, strcspn(other, "=") + 1) == 0;
}

// Some programs find the auxiliary vector by walking off the end of the environment.
static size_t auxiliary_words(char **after) {
    uintptr_t base = process_stack_base();
    size_t count = 0;
    if ((uintptr_t)after > base && (uintptr_t)after - base < 64 * MIB) {
        for (count = 2; after[count - 2] != NULL; count += 2) {
        }
    }
    return count;
}

void environment_export(char *entry) {
    char *none[] = {NULL};
    char **old = environ != NULL ? environ : none;
    size_t count = 0;
    while (old[count] != NULL) {
        count++;
    }
    size_t auxiliary = old != none ? auxiliary_words(old + count + 1) : 0;
    // Not in Puddle's own memory: putenv may store the only pointer to a block here.
    char **fresh = pages_map(round_up((count + 3 + auxiliary) * sizeof *fresh, page_size()));
    if (fresh == NULL) {
        return;
    }
    char *preload = absolute_preload();
    char **next = fresh;
    for (size_t i = 0; i < count; i++) {
        if (!same_name(old[i], entry) && !same_name(old[i], preload)) {
            *next++ = old[i];
        }
    }
    // Programs that rewrite their title take the last entry for the end of the kernel's strings.
    char *last = next != fresh ? *--next : NULL;
    if (preload != NULL) {
        *next++ = preload;
    }
    *next++ = entry;
    if (last != NULL) {
        *next++ = last;
    }
    memcpy(next + 1, old + count + 1, auxiliary * sizeof *next);
    environ = fresh;
}

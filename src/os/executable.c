#include "os/executable.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/system_call.h"

#define DEFAULT_SEARCH "/bin:/usr/bin"
#define FIRST_LINE_LIMIT 256 // as the kernel has it
#define SCRIPT_DEPTH_LIMIT 5 // likewise
#define SEGMENT_LIMIT 64
#define BLANKS " \t\r"

extern INTERNAL const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier)

// 0 if the file may be run, or if a sandbox will not say.
static int why_not_runnable(int directory, const char *path) {
    struct stat status = {};
    long result = SYSTEM_CALL(SYS_newfstatat, directory, path, &status, AT_EMPTY_PATH);
    if (result != 0) {
        return result == -EPERM ? 0 : (int)-result;
    }
    return S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0 ? 0 : EACCES;
}

static int locate(Executable *found, int directory, const char *name, bool searches) {
    if (!searches || strchr(name, '/') != NULL) {
        return file_join_path(found->path, PATH_MAX, "", name) ? why_not_runnable(directory, name)
                                                               : ENAMETOOLONG;
    }
    const char *list = process_variable("PATH");
    int error = ENOENT;
    for (const char *item = list != NULL ? list : DEFAULT_SEARCH;; item++) {
        size_t length = strcspn(item, ":");
        size_t copied = MIN(length, PATH_MAX - 1);
        memcpy(found->path, item, copied);
        found->path[copied] = '\0';
        int result = file_join_path(found->path, PATH_MAX, found->path, name)
                         ? why_not_runnable(AT_FDCWD, found->path)
                         : ENOENT;
        error = result == 0 || result == EACCES ? result : error;
        item += length;
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `length` stops at the NUL
        if (error == 0 || *item == '\0') {
            return error;
        }
    }
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset) {
    memset(bytes, 0, size);
    return SYSTEM_CALL(SYS_pread64, file, bytes, size, offset) > 0;
}

// The loader itself can be run, and has no loader of its own; but it has a name as a library.
static bool is_library(int file, const ElfW(Phdr) * dynamic) {
    ElfW(Dyn) entries[16];
    read_at(file, entries, sizeof entries, dynamic->p_offset);
    for (size_t i = 0; i < COUNT_OF(entries) && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == DT_SONAME) {
            return true;
        }
    }
    return false;
}

static void inspect_elf(Executable *found, int file, const ElfW(Ehdr) * header) {
    if (header->e_machine != __ehdr_start.e_machine ||
        header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS]) {
        found->obstacle = "is built for another architecture";
        found->rejects_preload = true;
        return;
    }
    for (size_t i = 0; i < MIN(header->e_phnum, SEGMENT_LIMIT); i++) {
        ElfW(Phdr) segment;
        read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
        if (segment.p_type == PT_INTERP) {
            char loader[128] = {};
            read_at(file, loader, sizeof loader - 1, segment.p_offset);
            found->rejects_preload = strstr(loader, "ld-musl") != NULL;
            found->obstacle = found->rejects_preload ? "is built for musl, not glibc" : NULL;
            return;
        }
        if (segment.p_type == PT_DYNAMIC && is_library(file, &segment)) {
            return;
        }
    }
    found->obstacle = "is statically linked";
}

// The loader ignores LD_PRELOAD in a program that starts with more rights than its caller.
static bool gains_privileges(int file) {
    struct stat status;
    struct statfs mount = {};
    long user = SYSTEM_CALL(SYS_getuid);
    bool asks = file_status(file, &status) &&
                (((status.st_mode & S_ISUID) != 0 && status.st_uid != user) ||
                 ((status.st_mode & S_ISGID) != 0 && status.st_gid != SYSTEM_CALL(SYS_getgid)) ||
                 (user != 0 && !sandbox_is_inherited() &&
                  SYSTEM_CALL(SYS_fgetxattr, file, "security.capability") > 0));
    return asks && SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
           SYSTEM_CALL(SYS_fstatfs, file, &mount) == 0 && (mount.f_flags & ST_NOSUID) == 0;
}

static char *take_word(char **rest) {
    char *word = *rest + strspn(*rest, BLANKS);
    *rest = word + strcspn(word, BLANKS);
    if (**rest != '\0') {
        *(*rest)++ = '\0';
    }
    return word;
}

static int locate_interpreter(Executable *found, char *line, Lookup lookup) {
    line[strcspn(line, "\n")] = '\0';
    const char *word = take_word(&line);
    const char *slash = strrchr(word, '/');
    bool follows_env = lookup == FIND_THROUGH_ENV && slash != NULL && strcmp(slash, "/env") == 0;
    if (follows_env) {
        found->is_behind_env = true;
        do {
            word = take_word(&line);
        } while (word[0] == '-' || strchr(word, '=') != NULL);
    }
    return word[0] == '\0' ? ENOEXEC : locate(found, AT_FDCWD, word, follows_env);
}

// Returns true if the file is a script, whose interpreter `found` then names.
static bool inspect_file(Executable *found, int file, Lookup lookup) {
    union {
        char text[FIRST_LINE_LIMIT + 1];
        ElfW(Ehdr) elf;
    } start = {};
    long size = SYSTEM_CALL(SYS_pread64, file, start.text, FIRST_LINE_LIMIT, 0);
    if (strncmp(start.text, "#!", 2) == 0) {
        // Should the interpreter be missing, exec has the better words for that.
        return locate_interpreter(found, start.text + 2, lookup) == 0;
    }
    if (memcmp(start.text, ELFMAG, SELFMAG) == 0) {
        inspect_elf(found, file, &start.elf);
        if (found->obstacle == NULL && gains_privileges(file)) {
            found->obstacle =
                "is setuid, setgid or has capabilities, so the loader ignores preloads";
        }
    } else if (size == (long)strlen(start.text) && lookup == FIND_BY_PATH) {
        found->error = ENOEXEC; // text, which execvp would give to a shell
    }
    return false;
}

void executable_explain(const Executable *found, char *clause, size_t capacity) {
    if (found->is_interpreted) {
        snprintf(clause, capacity, "its interpreter %.100s %s", found->path, found->obstacle);
    } else {
        snprintf(clause, capacity, "it %s", found->obstacle);
    }
}

void executable_inspect(Executable *found, int directory, const char *path, Lookup lookup) {
    found->obstacle = NULL;
    found->rejects_preload = found->is_interpreted = found->is_behind_env = false;
    found->error = locate(found, directory, path, lookup != FIND_BY_PATH);
    for (int depth = 0; found->error == 0 && depth < SCRIPT_DEPTH_LIMIT; depth++) {
        bool is_given = found->path[0] == '\0';
        int file = is_given ? directory
                            : (int)SYSTEM_CALL(SYS_openat, depth == 0 ? directory : AT_FDCWD,
                                               found->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        bool is_script = inspect_file(found, file, lookup);
        file_close(is_given ? -1 : file);
        if (!is_script) {
            return;
        }
        found->is_interpreted = true;
    }
}

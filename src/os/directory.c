#include "os/directory.h"

#include <dirent.h>

#include "base/parse.h"
#include "os/files.h"
#include "os/system_call.h"

bool directory_each_number(const char *path, void (*visit)(int number, void *context),
                           void *context) {
    int directory = file_open(path, O_RDONLY | O_DIRECTORY);
    alignas(struct dirent64) char entries[4096] = {0};
    long size;
    while ((size = SYSTEM_CALL(SYS_getdents64, directory, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)&entries[at])->d_reclen) {
            const char *name = ((struct dirent64 *)&entries[at])->d_name;
            if (name[0] != '.') {
                visit((int)parse_field(&name, 10), context);
            }
        }
    }
    file_close(directory);
    return size == 0;
}

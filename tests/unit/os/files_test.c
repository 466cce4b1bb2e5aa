#include "support.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "os/files.h"

Test(files, are_replaced_whole_and_read_back) {
    char folder[] = "/tmp/puddle-test-XXXXXX";
    char path[64];
    cr_assert(file_join_path(path, sizeof path, mkdtemp(folder), "file"));
    static char text[100000];
    memset(text, 'x', sizeof text);
    cr_expect_eq(file_replace(path, "old", 3), 0);
    cr_expect_eq(file_replace(path, text, sizeof text), 0);

    int descriptor = file_open(path, O_RDONLY);
    Arena arena = {0};
    size_t size;
    const char *contents = file_read_all(descriptor, &arena, &size);
    cr_expect(size == sizeof text && is_filled(contents, size, 'x') && contents[size] == '\0');
    struct stat status;
    cr_expect(file_status(descriptor, &status) && (status.st_mode & 0777) == 0600);
    cr_expect_eq(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    char start[4];
    cr_expect(file_read_start(path, start, sizeof start) && strcmp(start, "xxx") == 0);

    file_remove(path);
    cr_assert_eq(rmdir(folder), 0, "no temporary file is left");
    errno = 0;
    cr_assert_eq(file_replace(path, "", 0), -ENOENT);
    cr_assert_eq(errno, 0);
}

Test(files, paths_are_joined_only_if_they_fit) {
    char path[8];
    cr_expect(file_join_path(path, sizeof path, "/a/", "bcde") && strcmp(path, "/a/bcde") == 0);
    cr_expect(file_join_path(path, sizeof path, "/a", "/b") && strcmp(path, "/b") == 0);
    cr_expect(file_join_path(path, sizeof path, path, "c") && strcmp(path, "/b/c") == 0);
    cr_expect(file_join_path(path, sizeof path, "", "c") && strcmp(path, "c") == 0);
    cr_expect_not(file_join_path(path, sizeof path, "/a", "bcdef"));
}

Test(files, a_broken_pipe_raises_no_signal) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    signal(SIGPIPE, SIG_DFL);
    close(ends[0]);
    cr_assert_eq(file_write(ends[1], "x", 1), -EPIPE);
}

Test(files, a_kept_descriptor_is_let_go_once_the_program_reuses_it) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    KeptFile kept = {0};
    cr_assert_eq(kept_file_descriptor(&kept), -1);
    kept_file_hold(&kept, ends[1]);
    int held = kept_file_descriptor(&kept);
    cr_assert_gt(held, ends[1]);

    cr_assert_eq(dup2(open("/dev/null", O_WRONLY), held), held);
    cr_assert_eq(kept_file_descriptor(&kept), -1);
    kept_file_drop(&kept);
    cr_assert_neq(fcntl(held, F_GETFD), -1, "the program's file stays open");
}

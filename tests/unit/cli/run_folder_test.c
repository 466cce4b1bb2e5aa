#include <criterion/criterion.h>

#include "base/compiler.h"
#include "cli/records/run_folder.h"

Test(run_folder, knows_the_files_of_a_run) {
    RunFile file = run_file_parse("out/412.1700000000000000000.ledger");
    cr_assert(file.kind == RUN_FILE_LEDGER && file.pid == 412);
    cr_assert_eq(file.started_at, 1700000000000000000);
    cr_assert_eq(run_file_parse("1.1700000000000000000.snapshot").kind, RUN_FILE_SNAPSHOT);
}

Test(run_folder, takes_nothing_else_for_one) {
    static const char *const others[] = {"1.2.snapshot",
                                         "before.snapshot",
                                         "1.1700000000000000000.snapshot.bak",
                                         "2027.20270102180000.snapshot",
                                         "x1.1700000000000000000.ledger",
                                         "",
                                         "."};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        cr_expect_eq(run_file_parse(others[i]).kind, RUN_FILE_OTHER, "%s", others[i]);
    }
}

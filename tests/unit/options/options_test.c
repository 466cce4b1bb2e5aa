#include "options/options.h"

#include <criterion/criterion.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/numbers.h"

static Options options;
static char complaint[1024];
static int complaints;

static void complain(const char *message, void *context) {
    (void)context;
    snprintf(complaint, sizeof complaint, "%s", message);
    complaints++;
}

static bool parse(const char *text) {
    complaints = 0;
    options_set_defaults(&options);
    return options_parse(&options, text, complain, NULL);
}

static const char *described(void) {
    static char text[3 * PATH_MAX];
    options_describe(&options, text, sizeof text);
    return text;
}

Test(options, defaults) {
    cr_assert(parse(""));
    cr_assert(options.mode == MODE_DEBUG && options.on_error == ON_ERROR_CONTINUE);
    cr_assert(options.walls && options.fill_new && options.fill_freed);
    cr_assert(options.leaks && options.forks && options.names == NAMES_AUTO);
    cr_assert(options.depth == 64 && options.quarantine == MIB && options.snapshot_keep == 16);
    cr_assert(!options.guard.enabled && options.guard_align == 16 && options.exitcode == 0);
    cr_assert(!options.show_data && !options.loose_pointers && !options.snapshot_scan);
    cr_assert_str_eq(options.log, "");
    cr_assert_str_eq(described(), "");
}

Test(options, defaults_and_plain_values_leave_the_text_storage_untouched) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = page + round_up(sizeof(Options), page);
    char *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
    Options *edge = (Options *)(pages + page - offsetof(Options, storage));
    options_set_defaults(edge);
    cr_assert(options_parse(edge, "depth=4:log=", complain, NULL));
    cr_assert(edge->depth == 4 && edge->suppressions[0] == '\0');
}

Test(options, every_spelling_reads_back_as_the_usual_one) {
    static const char *const cases[][2] = {
        {"MODE=Fast", "mode=fast"},
        {"walls=0,leaks=FALSE forks=no:show_data=Yes",
         "walls=off leaks=off show_data=on forks=off"},
        {"\xEF\xBB\xBF depth=32\r\n\t::on-error=abort\r\n", "depth=32 on_error=abort"},
        {"depth=4:depth='8'", "depth=8"},
        {"quarantine=2048kb", "quarantine=2M"},
        {"quarantine=1000", "quarantine=1000"},
        {"quarantine=0", "quarantine=off"},
        {"snapshot_growth=1GiB", "snapshot_growth=1G"},
        {"exitcode=1", "exitcode=1"},
        {"fill=off:fill_new=on", "fill=off"},
        {"fill=off:fill=on", ""},
        {"fill_new=off:fill=on", "fill_new=off"},
        {"snapshot_interval=1500MS", "snapshot_interval=1500ms"},
        {"snapshot_interval=300s", "snapshot_interval=5m"},
        {"snapshot_signal=usr2", "snapshot_signal=SIGUSR2"},
        {"snapshot_signal=1", "snapshot_signal=SIGHUP"},
        {"snapshot_signal=SIGRTMIN+3", "snapshot_signal=37"},
        {"snapshot_signal=rtmax-1", "snapshot_signal=63"},
        {"guard=ALL:guard_side=start:guard_align=4", "guard=all guard_side=start guard_align=4"},
        {"guard=site/0x1F3A9C0D2B4E5F67", "guard=site/1f3a9c0d2b4e5f67"},
        {"guard=sample/50+size/100-4096", "guard=size/100-4K+sample/50"},
        {"guard=size/1M-", "guard=size/1M-"},
        {"guard=size/-24", "guard=size/0-24"},
        {"guard=size/0", "guard=size/0"},
        {"heap_limit=2048:FAIL=Nth/1024+size/8", "fail=size/8+nth/1024 heap_limit=2K"},
        {"fail=nth/7-", "fail=nth/7-"},
        {"log='a b:c,D'", "log=\"a b:c,D\""},
        {"log=it's", "log=\"it's\""},
        {"log='it''s \"x\"'", "log=\"it's \"\"x\"\"\""},
        {"log=a=b", "log=a=b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t form = 0; form < 2; form++) {
            cr_expect(parse(cases[i][form]), "%s: %s", cases[i][form], complaint);
            cr_expect_str_eq(described(), cases[i][1]);
        }
    }
}

Test(options, values_land_in_their_fields) {
    cr_assert(parse("guard=site/00000000000000ff+site/1f3a9c0d2b4e5f67+size/100-4K+sample/50 "
                    "snapshot_signal=USR1 snapshot_interval=10s log='it''s' fill=off"));
    const BlockChoice *guard = &options.guard;
    cr_assert(guard->enabled && guard->site_count == 2 && guard->sites[1] == 0x1f3a9c0d2b4e5f67);
    cr_assert(guard->smallest == 100 && guard->largest == 4096 && guard->one_in == 50);
    cr_assert(options.snapshot_signal == SIGUSR1 && options.snapshot_interval == 10 * SECOND);
    cr_assert(!options.fill_new && !options.fill_freed);
    cr_assert_str_eq(options.log, "it's");
}

Test(options, guard_pages_in_fast_mode_get_a_complaint) {
    cr_assert_not(parse("guard=all:mode=fast"));
    cr_assert_str_eq(complaint, "guard needs mode=debug or mode=watch: no block is guarded");
}

Test(options, a_bad_pair_is_named_and_changes_nothing) {
    static const char *const cases[][2] = {
        {"qurantine=1", "unknown option 'qurantine'; the nearest is 'quarantine'"},
        {"supp=x", "nearest is 'suppressions'"},
        {"exit_code=3", "nearest is 'exitcode'"},
        {"\033[2J=1", "unknown option '?[2J'"},
        {"walls", "'walls' needs a value"},
        {"log='open", "never closed"},
        {"log='a'b", "after its closing quote"},
        {"mode=fas", "bad value 'fas' for option 'mode': it takes debug|fast|watch"},
        {"mode=", "debug|fast"},
        {"suppressions='a\n\nb'", "paths without line breaks"},
        {"depth=0", "from 1 to 128"},
        {"depth=129", "from 1 to 128"},
        {"depth=-1", "from 1 to 128"},
        {"depth=18446744073709551632", "from 1 to 128"},
        {"exitcode=256", "to 255"},
        {"quarantine=1.5M", "whole number"},
        {"quarantine=17179869184G", "up to 64G"},
        {"snapshot_interval=10", "with a unit"},
        {"snapshot_signal=KILL", "can be caught"},
        {"snapshot_signal=SEGV", "can be caught"},
        {"snapshot_signal=32", "can be caught"},
        {"snapshot_signal=65", "can be caught"},
        {"snapshot_signal=RTMIN+31", "can be caught"},
        {"guard=", "site/ID"},
        {"guard=site/1f3a", "16 hex digits"},
        {"guard=size/9-3", "size/MIN-MAX"},
        {"guard=size/1+size/2", "size/MIN-MAX"},
        {"guard=sample/0", "sample/N"},
        {"fail=nth/0", "nth/FIRST-LAST"},
        {"fail=nth/5-2", "nth/FIRST-LAST"},
        {"fail=nth/1K", "nth/FIRST-LAST"},
        {"fail=nth/1+nth/2", "nth/FIRST-LAST"},
        {"heap_limit=lots", "whole number"},
        {"guard_align=3", "1|2|4|8|16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect(!parse(cases[i][0]) && complaints == 1, "%s", cases[i][0]);
        cr_expect(strstr(complaint, cases[i][1]) != NULL, "%s: %s", cases[i][0], complaint);
        cr_expect_str_eq(described(), "");
    }
}

Test(options, good_pairs_around_a_bad_one_apply) {
    cr_assert_not(parse("depth=4:nonsense=1:mode=fast"));
    cr_assert_str_eq(described(), "mode=fast depth=4");
}

Test(options, a_text_is_taken_up_to_its_limit) {
    static char path[PATH_MAX + 1];
    memset(path, '\'', PATH_MAX);
    options_set_defaults(&options);
    cr_assert_not(options_set(&options, "log", path, complain, NULL));
    cr_assert(strstr(complaint, "at most 4095 bytes") != NULL);
    cr_assert(options_set(&options, "log", path + 1, complain, NULL));
    cr_assert_str_eq(options.log, path + 1);
}

Test(options, describing_never_cuts_a_pair) {
    char text[sizeof "mode=fast depth=4"];
    cr_assert(parse("mode=fast log=/a/long/path depth=4"));
    options_describe(&options, text, sizeof text);
    cr_assert_str_eq(text, "mode=fast depth=4");
    options_describe(&options, text, sizeof text - 1);
    cr_assert_str_eq(text, "mode=fast");
}

Test(options, the_manual_has_every_key_with_its_default) {
    static char manual[32 * KIB];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../../../docs/options.md", dirname((char[]){__FILE__}));
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file, "%s", path);
    cr_assert_gt(fread(manual, 1, sizeof manual - 1, file), 0);
    fclose(file);
    const OptionInfo *info;
    for (size_t i = 0; (info = options_info(i)) != NULL; i++) {
        char row[128];
        snprintf(row, sizeof row, info->default_value[0] ? "| `%s` | `%s` |" : "| `%s` | %s",
                 info->key, info->default_value);
        cr_expect(strstr(manual, row) != NULL, "docs/options.md lacks %s", row);
    }
}

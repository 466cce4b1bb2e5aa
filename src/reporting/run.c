#include "reporting/run.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/parse.h"
#include "options/active.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/system_call.h"
#include "reporting/environment.h"

#define RUN_VARIABLE "PUDDLE_RUN"

enum { WANTS_FINDINGS = 1, BEGAN_SANDBOXED = 2 };

Run run;

// A descendant that is given another log is a run of its own.
static uint32_t destination_hash(void) {
    return (uint32_t)(hash_text(hash_text(1, active_options.log), active_options.output) >> 32);
}

static void copy_safe_name(char name[PROGRAM_NAME_LIMIT], const char *text, size_t length) {
    length = MIN(length, PROGRAM_NAME_LIMIT - 1);
    for (size_t i = 0; i < length; i++) {
        char letter = text[i];
        bool is_plain = ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
                        (letter >= '0' && letter <= '9') || strchr("+-.", letter) != NULL;
        name[i] = (char)(is_plain ? letter : '_');
    }
    name[length] = '\0';
}

// PID:TOKEN:FLAGS:DESTINATION:PROGRAM:DIRECTORY
static bool join(const char *text) {
    run.first_pid = (int)parse_field(&text, 10);
    run.token = parse_field(&text, 16);
    uint64_t flags = parse_field(&text, 16);
    run.wants_findings = (flags & WANTS_FINDINGS) != 0;
    run.began_sandboxed = (flags & BEGAN_SANDBOXED) != 0;
    if (parse_field(&text, 16) != destination_hash() || strchr(text, ':') == NULL) {
        return false;
    }
    size_t length = strcspn(text, ":");
    copy_safe_name(run.first_program, text, length);
    return file_join_path(run.directory, sizeof run.directory, "", text + length + 1);
}

static void begin(void) {
    run.is_first_image = true;
    run.first_pid = process_own_id();
    // Not from AT_RANDOM, which is also the stack protector's secret.
    SYSTEM_CALL(SYS_getrandom, &run.token, sizeof run.token, 1 /* GRND_NONBLOCK */);
    run.wants_findings = active_options.output[0] == '\0' &&
                         (active_options.exitcode != 0 || file_is_terminal(STDERR_FILENO));
    run.began_sandboxed = sandbox_is_inherited();
    memcpy(run.first_program, run.program, sizeof run.program);
    if (!file_current_directory(run.directory, sizeof run.directory)) {
        file_join_path(run.directory, sizeof run.directory, "", run_temporary_directory());
    }
}

void run_start(const char *program) {
    process_note_own_id();
    copy_safe_name(run.program, program, strlen(program));
    const char *inherited = getauxval(AT_SECURE) == 0 ? process_variable(RUN_VARIABLE) : NULL;
    if (inherited == NULL || !join(inherited)) {
        begin();
    }
    run.is_first = process_own_id() == run.first_pid;
    run.is_silent = active_options.programs[0] != '\0' &&
                    !options_list_matches(active_options.programs, program);
}

void run_export(void) {
    static char entry[PATH_MAX + 2 * PROGRAM_NAME_LIMIT + sizeof RUN_VARIABLE];
    if (run.is_first_image) {
        snprintf(entry, sizeof entry, RUN_VARIABLE "=%d:%lx:%x:%x:%s:%s", run.first_pid, run.token,
                 (run.wants_findings ? WANTS_FINDINGS : 0) |
                     (run.began_sandboxed ? BEGAN_SANDBOXED : 0),
                 destination_hash(), run.first_program, run.directory);
        environment_export(entry);
    }
}

void run_note_fork(void) {
    process_note_own_id();
    run.is_first = run.is_first_image = false;
}

bool run_path(char buffer[PATH_MAX], const char *path) {
    return file_join_path(buffer, PATH_MAX, run.directory, path);
}

const char *run_temporary_directory(void) {
    const char *chosen = getauxval(AT_SECURE) == 0 ? process_variable("TMPDIR") : NULL;
    return chosen != NULL && chosen[0] == '/' ? chosen : "/tmp";
}

// One byte for each descendant with findings. Its place must not depend on a descendant's
// environment, and nobody outside the run can guess its name.
static const char *findings_path(void) {
    static char path[sizeof "/tmp/puddle-findings." + 32];
    snprintf(path, sizeof path, "/tmp/puddle-findings.%d.%lx", run.first_pid, run.token);
    return path;
}

void run_report_findings(void) {
    if (run.wants_findings && SYSTEM_CALL(SYS_kill, run.first_pid, 0) != -ESRCH) {
        int descriptor =
            file_open(findings_path(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
        file_write(descriptor, "!", 1);
        file_close(descriptor);
    }
}

size_t run_collect_findings(void) {
    struct stat status = {0};
    if (run.wants_findings && run.is_first) {
        int descriptor = file_open(findings_path(), O_PATH | O_NOFOLLOW);
        file_status(descriptor, &status);
        file_close(descriptor);
        file_remove(findings_path());
    }
    return (size_t)status.st_size;
}

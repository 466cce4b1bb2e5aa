#include "reporting/run.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/parse.h"
#include "options/active.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/system_call.h"
#include "reporting/environment.h"
#include "reporting/library_path.h"
#include "snapshot/vocabulary_names.h"

Run run;

// A descendant of `puddle run` that sets options of its own, and names no other log, stays in it.
static bool join(const char *text) {
    const char *log = active_options.log;
    const char *output = active_options.output;
    return text != NULL && run_ticket_read(&run.ticket, text) &&
           (run.ticket.destination == run_destination(log, output) ||
            (run_has(RUN_HAS_COLLECTOR) && log[0] == '\0' && output[0] == '\0'));
}

static void begin(void) {
    run.is_first_image = true;
    RunTicket *ticket = &run.ticket;
    // Not from AT_RANDOM, which is also the stack protector's secret.
    uint64_t random[2] = {run.started_at, run.started_at};
    SYSTEM_CALL(SYS_getrandom, random, sizeof random, 1 /* GRND_NONBLOCK */);
    ticket->name = random[0];
    ticket->secret = random[1];
    ticket->first_pid = process_own_id();
    ticket->owner = (uint32_t)SYSTEM_CALL(SYS_geteuid);
    ticket->flags = (active_options.exitcode != 0 ? RUN_HAS_GATE : 0U) |
                    (file_is_terminal(STDERR_FILENO) ? RUN_HAS_TERMINAL : 0U) |
                    (sandbox_is_inherited() ? RUN_BEGAN_SANDBOXED : 0U);
    ticket->destination = run_destination(active_options.log, active_options.output);
    memcpy(ticket->first_program, run.program, sizeof run.program);
    if (!file_current_directory(ticket->directory, sizeof ticket->directory)) {
        file_join_path(ticket->directory, sizeof ticket->directory, "", run_temporary_directory());
    }
}

void run_start(const char *program) {
    process_note_own_id();
    run.started_at = clock_since_1970();
    run_copy_safe_name(run.program, program, strlen(program));
    if (!join(getauxval(AT_SECURE) == 0 ? process_variable(RUN_VARIABLE) : NULL)) {
        begin();
    }
    run.is_first = run.ticket.first_pid ==
                   (run_has(RUN_HAS_COLLECTOR) ? process_parent_id() : process_own_id());
    run.has_started_others = !run.is_first_image;
    run.is_silent = !run_counts(program);
}

bool run_has_unknown_filter(void) {
    return sandbox_is_inherited() && !run_has(RUN_BEGAN_SANDBOXED);
}

void run_export(void) {
    static char entry[sizeof RUN_VARIABLE + RUN_TICKET_TEXT_LIMIT];
    if (run.is_first_image) {
        run_ticket_write(&run.ticket, stpcpy(entry, RUN_VARIABLE "="));
        environment_export(entry);
    }
}

bool run_counts(const char *program) {
    return options_count_program(&active_options, program);
}

static const char *value_of(char *const *environment, const char *prefix) {
    for (; environment != NULL && *environment != NULL; environment++) {
        if (strncmp(*environment, prefix, strlen(prefix)) == 0) {
            return *environment + strlen(prefix);
        }
    }
    return "";
}

bool run_is_passed_on(char *const *environment) {
    const char *ticket = value_of(environment, RUN_VARIABLE "=");
    parse_field(&ticket, 10);
    parse_field(&ticket, 16);
    return parse_field(&ticket, 16) == run.ticket.name &&
           strstr(value_of(environment, "LD_PRELOAD="), path_base_name(library_path())) != NULL;
}

bool run_path(char buffer[PATH_MAX], const char *path) {
    return file_join_path(buffer, PATH_MAX, run.ticket.directory, path);
}

const char *run_temporary_directory(void) {
    const char *chosen = getauxval(AT_SECURE) == 0 ? process_variable("TMPDIR") : NULL;
    return chosen != NULL && chosen[0] == '/' ? chosen : "/tmp";
}

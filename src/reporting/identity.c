#include "reporting/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ledger/sites.h"
#include "options/active.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "reporting/announce.h"
#include "reporting/ledger_file.h"
#include "reporting/run.h"
#include "snapshot/secrets.h"
#include "snapshot/vocabulary_names.h"

const char *identity_program(void) {
    return path_base_name(process_arguments()[0] != NULL ? process_arguments()[0] : "");
}

const char *identity_path(const char *suffix) {
    static char path[PATH_MAX];
    char name[96];
    if (active_options.output[0] == '\0' || run.is_silent) {
        return NULL;
    }
    snprintf(name, sizeof name, "%d.%" PRIu64 ".%s", process_own_id(), run.started_at, suffix);
    return run_path(path, active_options.output) && file_join_path(path, sizeof path, path, name)
               ? path
               : NULL;
}

static void describe_process(void) {
    LedgerHeader *header = ledger.header;
    header->pid = (uint32_t)process_own_id();
    header->parent_pid = (uint32_t)process_parent_id();
    header->is_descendant = !run.is_first;
    header->started_at = run.started_at;
}

static void join_arguments(char *text, size_t capacity) {
    if (!active_options.show_data) {
        secrets_join_masked(text, capacity, process_arguments());
        return;
    }
    size_t length = 0;
    for (char **word = process_arguments(); *word != NULL && length < capacity; word++) {
        length +=
            (size_t)snprintf(text + length, capacity - length, length != 0 ? " %s" : "%s", *word);
    }
}

// Without the collector, the `output` folder is the next best place.
static LedgerSharer *begin_record(EventKind kind, int connection) {
    LedgerSharer *share = announce_beginning(kind, connection);
    return announce_is_collected() ? share : ledger_file_create(identity_path("ledger"));
}

bool identity_start_ledger(void) {
    static char text[LEDGER_TEXT_LIMIT];
    if (!ledger_start(begin_record(EVENT_BEGAN, -1))) {
        return false;
    }
    describe_process();
    ledger.header->mode = active_options.mode;
    ledger.header->stack_sample = (uint32_t)active_options.stack_sample;
    ledger.header->program = ledger_text(identity_program());
    join_arguments(text, sizeof text);
    ledger.header->command = ledger_text(text);
    options_describe(&active_options, text, sizeof text);
    ledger.header->options = ledger_text(text);
    return true;
}

void identity_follow_fork(bool is_heir, int connection) {
    process_note_own_id();
    run.is_first = run.is_first_image = false;
    run.is_silent |= !active_options.forks && !is_heir;
    if (is_heir) {
        ledger_file_remove();
    } else {
        run.started_at = clock_since_1970();
    }
    ledger_file_forget();
    ledger_detach(begin_record(EVENT_FORKED, connection),
                  is_heir ? FORK_KEEPS_COUNTS : FORK_COUNTS_AFRESH);
    describe_process();
}

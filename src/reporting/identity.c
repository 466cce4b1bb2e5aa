#include "reporting/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "ledger/sites.h"
#include "options/active.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "reporting/ledger_file.h"
#include "reporting/run.h"
#include "snapshot/vocabulary_names.h"

static uint64_t started_at;

const char *identity_program(void) {
    return path_base_name(process_arguments()[0] != NULL ? process_arguments()[0] : "");
}

const char *identity_path(const char *suffix) {
    static char path[PATH_MAX];
    char name[96];
    if (active_options.output[0] == '\0' || run.is_silent) {
        return NULL;
    }
    snprintf(name, sizeof name, "%d.%" PRIu64 ".%s", process_own_id(), started_at, suffix);
    return run_path(path, active_options.output) && file_join_path(path, sizeof path, path, name)
               ? path
               : NULL;
}

static void describe_process(void) {
    LedgerHeader *header = ledger.header;
    header->pid = (uint32_t)process_own_id();
    header->parent_pid = (uint32_t)process_parent_id();
    header->is_descendant = !run.is_first;
    header->started_at = started_at;
}

static void join_arguments(char *text, size_t capacity) {
    size_t length = 0;
    for (char **word = process_arguments(); *word != NULL && length < capacity; word++) {
        size_t size = strnlen(*word, capacity - length - 1);
        memcpy(text + length, *word, size);
        length += size;
        text[length++] = ' ';
    }
    text[MAX(length, 1) - 1] = '\0';
}

bool identity_start_ledger(void) {
    static char text[LEDGER_TEXT_LIMIT];
    started_at = clock_since_1970();
    if (!ledger_start(ledger_file_create(identity_path("ledger")))) {
        return false;
    }
    describe_process();
    ledger.header->mode = active_options.mode;
    ledger.header->program = ledger_text(identity_program());
    join_arguments(text, sizeof text);
    ledger.header->command = ledger_text(text);
    options_describe(&active_options, text, sizeof text);
    ledger.header->options = ledger_text(text);
    return true;
}

void identity_move_ledger(bool is_heir) {
    if (is_heir) {
        ledger_file_remove();
    } else {
        started_at = clock_since_1970();
    }
    ledger_file_forget();
    ledger_detach(ledger_file_create(identity_path("ledger")));
    describe_process();
}

// What passes between the processes of a run: its events, its ticket, and their command lines.
#include <stdlib.h>
#include <string.h>

#include "snapshot/roll_call.h"
#include "snapshot/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_texts(const RollEntry *entry, void *total) {
    *(size_t *)total += strlen(entry->program) + strlen(roll_call_absence(entry));
}

static void require_round_trip(const char *text) {
    static RunTicket ticket;
    static char first[RUN_TICKET_TEXT_LIMIT];
    static char second[RUN_TICKET_TEXT_LIMIT];
    if (run_ticket_read(&ticket, text) && ticket.first_pid >= 0) {
        run_ticket_write(&ticket, first);
        bool is_read = run_ticket_read(&ticket, first);
        run_ticket_write(&ticket, second);
        if (!is_read || strcmp(first, second) != 0) {
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    RollCall roll = {.arena = &arena};
    roll_call_add_all(&roll, (const char *)data, size);
    roll_call_each_concern(&roll, read_texts, &(size_t){});
    arena_release(&arena);

    char *text = strndup((const char *)data, size);
    char shown[200];
    require_round_trip(text);
    secrets_join_masked(shown, sizeof shown, (char *[]){text, text, NULL});
    free(text);
    return 0;
}

#include "snapshot/run_protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/parse.h"
#include "os/files.h"

void run_ticket_write(const RunTicket *ticket, char text[RUN_TICKET_TEXT_LIMIT]) {
    snprintf(text, RUN_TICKET_TEXT_LIMIT, "%d:%x:%" PRIx64 ":%" PRIx64 ":%x:%x:%s:%s",
             ticket->first_pid, ticket->owner, ticket->name, ticket->secret, ticket->flags,
             ticket->destination, ticket->first_program, ticket->directory);
}

bool run_ticket_read(RunTicket *ticket, const char *text) {
    ticket->first_pid = (int)parse_field(&text, 10);
    ticket->owner = (uint32_t)parse_field(&text, 16);
    ticket->name = parse_field(&text, 16);
    ticket->secret = parse_field(&text, 16);
    ticket->flags = (uint32_t)parse_field(&text, 16);
    ticket->destination = (uint32_t)parse_field(&text, 16);
    size_t length = strcspn(text, ":");
    run_copy_safe_name(ticket->first_program, text, length);
    return text[length] == ':' &&
           file_join_path(ticket->directory, sizeof ticket->directory, "", text + length + 1);
}

uint32_t run_destination(const char *log, const char *output) {
    return (uint32_t)(hash_text(hash_text(1, log), output) >> 32);
}

void run_copy_safe_name(char name[PROGRAM_NAME_LIMIT], const char *text, size_t length) {
    length = MIN(length, PROGRAM_NAME_LIMIT - 1);
    for (size_t i = 0; i < length; i++) {
        char letter = text[i];
        bool is_safe = ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
                       (letter >= '0' && letter <= '9') || strchr("+-.", letter) != NULL;
        name[i] = (char)(is_safe ? letter : '_');
    }
    name[length] = '\0';
}

// Either kind of name takes one NUL besides its letters: before them, or after.
static RunAddress with_size(RunAddress result, int letters) {
    result.address.sun_family = AF_UNIX;
    if ((size_t)letters < sizeof result.address.sun_path) {
        result.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + (size_t)letters + 1);
    }
    return result;
}

RunAddress run_abstract_address(uint64_t name) {
    RunAddress result = {};
    int letters = snprintf(result.address.sun_path + 1, sizeof result.address.sun_path - 1,
                           RUN_ABSTRACT_PREFIX "%" PRIx64, name);
    return with_size(result, letters);
}

RunAddress run_folder_address(const char *folder) {
    RunAddress result = {};
    int letters = snprintf(result.address.sun_path, sizeof result.address.sun_path,
                           "%s/" RUN_SOCKET_NAME, folder);
    return with_size(result, letters);
}

size_t named_event_fill(NamedEvent *named, const char *program, const char *reason) {
    int length = snprintf(named->payload, sizeof named->payload, "%.*s%c%.*s",
                          PROGRAM_NAME_LIMIT - 1, program, '\0', EVENT_REASON_LIMIT - 1, reason);
    named->event.size = (uint32_t)length + 1;
    return sizeof named->event + named->event.size;
}

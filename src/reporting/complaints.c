#include "reporting/complaints.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ledger/sites.h"
#include "os/files.h"
#include "reporting/run.h"

#define COMPLAINT_LIMIT 12
#define PREFIX "puddle: "

static char lines[COMPLAINT_LIMIT][1024];
static size_t count;

void complaints_add(const char *message, void *unused) {
    (void)unused;
    bool is_full = count == COMPLAINT_LIMIT;
    count += !is_full;
    snprintf(lines[count - 1], sizeof *lines - 1, PREFIX "%s",
             is_full ? "there are more faults in the options or suppressions" : message);
}

void complaints_deliver(void) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(lines[i]);
        ledger_note(lines[i] + strlen(PREFIX));
        if (run.is_first_image) {
            lines[i][length] = '\n';
            file_write(STDERR_FILENO, lines[i], length + 1);
        }
    }
    count = 0;
}

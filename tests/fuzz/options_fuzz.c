// Whatever the text, complaints are printable and the options' description reads back as itself.
#include <stdlib.h>
#include <string.h>

#include "options/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_printable(const char *message, void *context) {
    (void)context;
    for (; *message != '\0'; message++) {
        if (*message < ' ' || *message > '~') {
            abort();
        }
    }
}

static bool parse_and_describe(const char *text, char description[2 * sizeof(Options)]) {
    static Options options;
    options_set_defaults(&options);
    bool is_valid = options_parse(&options, text, require_printable, NULL);
    options_describe(&options, description, 2 * sizeof options);
    options_list_matches(options.only, options.programs);
    // Each of these two is valid, and so is kept, though together they earn a complaint.
    return is_valid || (options.mode == MODE_FAST && options.guard.enabled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char first[2 * sizeof(Options)];
    static char second[2 * sizeof(Options)];
    char *text = strndup((const char *)data, size);
    parse_and_describe(text, first);
    free(text);
    if (!parse_and_describe(first, second) || strcmp(first, second) != 0) {
        abort();
    }
    return 0;
}

#include "cli/basics/shell_word.h"

#include <ctype.h>
#include <string.h>

#include "cli/basics/files.h"

static bool needs_quotes(const char *word) {
    bool needs = word[0] == '\0';
    for (const char *at = word; *at != '\0'; at++) {
        needs |= !isalnum((unsigned char)*at) && strchr("/._+-=:,", *at) == NULL;
    }
    return needs;
}

// Bytes are written in octal, since shells disagree on where a hexadecimal escape ends.
static void append_with_escapes(Buffer *out, const char *word) {
    buffer_append_text(out, "$'");
    for (const unsigned char *at = (const unsigned char *)word; *at != '\0'; at++) {
        bool is_plain = isprint(*at) && *at != '\'' && *at != '\\';
        buffer_format(out, is_plain ? "%c" : "\\%03o", *at);
    }
    buffer_append_text(out, "'");
}

void shell_word_append(Buffer *out, const char *word) {
    Buffer shown = {.arena = out->arena};
    buffer_append_escaped(&shown, word);
    if (shown.size != strlen(word)) {
        append_with_escapes(out, word);
        return;
    }
    const char *quote = needs_quotes(word) ? "'" : "";
    buffer_append_text(out, quote);
    for (char *rest = path_format(out->arena, "%s", word); rest != NULL;) {
        buffer_append_text(out, strsep(&rest, "'"));
        buffer_append_text(out, rest != NULL ? "'\\''" : "");
    }
    buffer_append_text(out, quote);
}

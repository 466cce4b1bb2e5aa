#include "snapshot/secrets.h"

#include <string.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "options/span.h"

#define MASK "***"
#define BLANKS " \t\r\n"
#define NAME_REACH 128 // a longer name is judged by its end

typedef struct {
    char *next;
    size_t room;
} Output;

static void put(Output *out, const char *bytes, size_t size) {
    size = MIN(size, out->room);
    memcpy(out->next, bytes, size);
    out->next += size;
    out->room -= size;
}

static bool is_name_letter(char letter) {
    char lower = ascii_lower(letter);
    return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' ||
           letter == '-' || letter == '.';
}

static bool names_a_secret(Span name) {
    static const char anywhere[][16] = {"password",   "passwd",        "passphrase", "secret",
                                        "credential", "authorization", "bearer"};
    // These also begin or continue harmless names, such as keyboard, tokenizer and passes.
    static const char at_end[][8] = {"key", "keys", "token", "tokens", "pass", "pwd", "auth"};
    span_skip(&name, name.size - MIN(name.size, NAME_REACH));
    for (; name.size != 0; span_skip(&name, 1)) {
        for (size_t i = 0; i < COUNT_OF(anywhere); i++) {
            if (span_take(&(Span){name.start, name.size}, anywhere[i])) {
                return true;
            }
        }
        for (size_t i = 0; i < COUNT_OF(at_end); i++) {
            Span rest = name;
            if (span_take(&rest, at_end[i]) && (rest.size == 0 || strchr("_-.", *rest.start))) {
                return true;
            }
        }
    }
    return false;
}

// A word as a shell would take it, with its quotes and escapes.
static size_t word_length(const char *text) {
    size_t length = 0;
    for (char quote = 0; text[length] != '\0' && (quote != 0 || !strchr(BLANKS, text[length]));
         length++) {
        char letter = text[length];
        if (letter == '\\' && text[length + 1] != '\0') {
            length++;
        } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
            quote = (char)(quote == 0 ? letter : 0);
        }
    }
    return length;
}

// `at` follows "://". Returns where the host begins. A password may hold any character unescaped.
static const char *put_credentials(Output *out, const char *at) {
    size_t authority = strcspn(at, "/" BLANKS);
    const char *colon = memchr(at, ':', authority);
    const char *end = memrchr(at, '@', colon != NULL ? strcspn(at, BLANKS) : authority);
    if (end == NULL) {
        return at;
    }
    if (colon != NULL && colon < end) { // a lone word before the @ may be a token
        put(out, at, (size_t)(colon + 1 - at));
    }
    put(out, MASK, strlen(MASK));
    return end;
}

// `at` follows a secret's name. Returns where its value begins, or NULL if none follows.
static const char *find_value(const char *name, const char *at) {
    const char *sign = at + strspn(at, "\"'");
    if (*sign == '=' || (*sign == ':' && sign[1] != '/')) {
        return sign + 1 + (*sign == ':' ? strspn(sign + 1, BLANKS) : 0);
    }
    const char *next = at + strspn(at, BLANKS);
    return name[0] == '-' && next != at && strncmp(next, "--", 2) != 0 ? next : NULL;
}

// Returns true if the argument is a flag whose value, the next argument, is a secret.
static bool put_argument(Output *out, const char *argument) {
    for (const char *at = argument; *at != '\0' && out->room != 0;) {
        const char *name = at;
        while (is_name_letter(*at)) {
            at++;
        }
        bool is_secret = names_a_secret((Span){name, (size_t)(at - name)});
        const char *value = is_secret ? find_value(name, at) : NULL;
        if (value != NULL && *value != '\0') {
            put(out, name, (size_t)(value - name));
            put(out, MASK, strlen(MASK));
            // A header's value, or that of an argument's first name, may have spaces of its own.
            bool is_header = value[-1] != '=' && *at == ':';
            at = value + (name == argument ? strlen(value)
                          : is_header      ? strcspn(value, "\"'\n")
                                           : word_length(value));
        } else if (strncmp(at, "://", 3) == 0) {
            put(out, name, (size_t)(at + 3 - name));
            at = put_credentials(out, at + 3);
        } else if (*at == '\0') {
            put(out, name, (size_t)(at - name));
            return is_secret && name == argument && name[0] == '-';
        } else {
            put(out, name, (size_t)(++at - name));
        }
    }
    return false;
}

void secrets_join_masked(char *text, size_t capacity, char *const *arguments) {
    Output out = {text, capacity - 1};
    bool is_secret = false;
    for (char *const *argument = arguments; *argument != NULL; argument++) {
        put(&out, " ", argument != arguments);
        if (is_secret && strncmp(*argument, "--", 2) != 0) {
            put(&out, MASK, strlen(MASK));
            is_secret = false;
        } else {
            is_secret = put_argument(&out, *argument);
        }
    }
    *out.next = '\0';
}

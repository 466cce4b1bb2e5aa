// Writes the manual page at build time: the template on standard input, with the subcommands' own
// tables of flags in place of the lines @SYNOPSIS@ and @COMMANDS@.
#include <stdlib.h>
#include <string.h>

#include "cli/commands/help.h"

static void put_escaped(const char *text) {
    fputs("\\&", stdout); // a leading dot or quote would be a request
    for (; *text != '\0'; text++) {
        if (*text == '-' || *text == '\\') {
            putchar('\\');
        }
        putchar(*text);
        if (*text == '|') {
            fputs("\\:", stdout); // a long list of choices may break here
        }
    }
}

static void put_flag(const struct argp_option *flag) {
    fputs(".TP\n\\fB", stdout);
    if (flag->key < 128) {
        printf("\\-%c, ", flag->key);
    }
    fputs("\\-\\-", stdout);
    put_escaped(flag->name);
    if (flag->arg != NULL) {
        bool is_optional = (flag->flags & OPTION_ARG_OPTIONAL) != 0;
        fputs(is_optional ? "\\fR[=\\fI" : "\\fR=\\fI", stdout);
        put_escaped(flag->arg);
        fputs(is_optional ? "\\fR]" : "", stdout);
    }
    puts("\\fR");
    put_escaped(flag->doc);
    putchar('\n');
}

static void put_synopsis(const Command *command) {
    printf(".B puddle %s\n[FLAG...] ", command->name);
    put_escaped(command->parser()->args_doc);
    puts("\n.br");
}

static void put_command(const Command *command) {
    const struct argp *parser = command->parser();
    printf(".SS puddle %s\n", command->name);
    put_escaped(parser->doc);
    putchar('\n');
    help_each_flag(parser, put_flag);
}

static void put_each(void (*put)(const Command *command)) {
    for (const Command *const *command = COMMANDS; *command != NULL; command++) {
        if ((*command)->summary != NULL) {
            put(*command);
        }
    }
}

int main(void) {
    for (char line[BUFSIZ]; fgets(line, sizeof line, stdin) != NULL;) {
        if (strcmp(line, "@SYNOPSIS@\n") == 0) {
            put_each(put_synopsis);
        } else if (strcmp(line, "@COMMANDS@\n") == 0) {
            put_each(put_command);
        } else {
            fputs(line, stdout);
        }
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

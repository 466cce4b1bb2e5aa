#include "cli/commands/help.h"

#include <string.h>

#include "cli/commands/flags.h"

#define LINE_WIDTH 80
#define TEXT_COLUMN 29

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest
void help_each_flag(const struct argp *parser, void (*visit)(const struct argp_option *flag)) {
    for (const struct argp_option *flag = parser->options; flag && flag->name != NULL; flag++) {
        if ((flag->flags & OPTION_HIDDEN) == 0) {
            visit(flag);
        }
    }
    for (const struct argp_child *child = parser->children; child && child->argp; child++) {
        help_each_flag(child->argp, visit);
    }
}

// `column` is where the line stands now.
static void put_wrapped(const char *text, int column, int margin) {
    for (int word; *text != '\0'; text += (size_t)word + strspn(text + word, " ")) {
        word = (int)strcspn(text, " ");
        if (column > margin && column + 1 + word >= LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column > margin ? 1 : margin - column, "", word, text);
    }
    putchar('\n');
}

static void put_flag(const struct argp_option *flag) {
    int column = flag->key < FIRST_LONG_KEY ? printf("  -%c, ", flag->key) : printf("      ");
    column += printf("--%s", flag->name);
    if (flag->arg != NULL) {
        column += printf((flag->flags & OPTION_ARG_OPTIONAL) != 0 ? "[=%s]" : "=%s", flag->arg);
    }
    if (column >= TEXT_COLUMN - 1) {
        putchar('\n');
        column = 0;
    }
    put_wrapped(flag->doc, column, TEXT_COLUMN);
}

void help_print(const Command *command) {
    const struct argp *parser = command->parser();
    printf("Usage: puddle %s [FLAG...] %s\n", command->name, parser->args_doc);
    put_wrapped(parser->doc, 0, 0);
    putchar('\n');
    help_each_flag(parser, put_flag);
}

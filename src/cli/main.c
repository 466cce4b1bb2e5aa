// The puddle command: picks a subcommand and hands over to it.
#include <stdlib.h>
#include <string.h>

#include "cli/basics/messages.h"
#include "cli/commands/help.h"

static void print_help(FILE *out) {
    fputs("Usage: puddle COMMAND [FLAG...] ARGUMENT...\n"
          "Find leaks and memory errors in a program, and measure how it allocates.\n\n",
          out);
    for (const Command *const *command = COMMANDS; *command != NULL; command++) {
        if ((*command)->summary != NULL) {
            fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
        }
    }
    fputs("\nStart with `puddle run -- PROGRAM ARGUMENT...`. `puddle COMMAND --help` lists a\n"
          "command's flags, and `puddle --version` gives the version.\n",
          out);
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_command(const char *name, int argc, char **argv) {
    for (const Command *const *command = COMMANDS; *command != NULL; command++) {
        if (strcmp(name, (*command)->name) == 0) {
            if (argc > 1 && (*command)->summary != NULL && asks_for_help(argv[1])) {
                help_print(*command);
                return EXIT_SUCCESS;
            }
            static char title[32]; // argp's messages start with it
            snprintf(title, sizeof title, "puddle %s", (*command)->name);
            argv[0] = title;
            return (*command)->main(argc, argv);
        }
    }
    die("'%s' is not a command; to run a program, use `puddle run`, or see `puddle --help`", name);
}

int main(int argc, char **argv) {
    argp_program_version = "puddle " PUDDLE_VERSION;
    argp_err_exit_status = STATUS_TROUBLE;
    if (argc < 2) {
        print_help(stderr);
        return STATUS_TROUBLE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2) {
        return run_command(argv[2], 2, (char *[]){NULL, "--help", NULL});
    }
    if (strcmp(argv[1], "help") == 0 || asks_for_help(argv[1])) {
        print_help(stdout);
    } else if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts(argp_program_version);
    } else {
        return run_command(argv[1], argc - 1, argv + 1);
    }
    return EXIT_SUCCESS;
}

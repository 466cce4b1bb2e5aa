#include "cli/memcheck/flags.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "options/values.h"

#define USUAL_CALLERS 12
#define ALL_KINDS (LEAK_KIND_BIT(LEAK_KINDS) - 1)

// These tune Valgrind's own machinery, or the checks that Puddle says it does not make.
#define FLAGS_WITHOUT_EFFECT                                                                       \
    "-v|--verbose|-s|--show-error-list|--track-origins|--undef-value-errors|--track-fds|"          \
    "--expensive-definedness-checks|--partial-loads-ok|--error-limit|--leak-resolution|"           \
    "--leak-check-heuristics|--keep-stacktraces|--freelist-vol|--freelist-big-blocks|"             \
    "--redzone-size|--malloc-fill|--free-fill|--read-var-info|--read-inline-info|"                 \
    "--keep-debuginfo|--demangle|--fullpath-after|--time-stamp|--vgdb|--fair-sched|--smc-check|"   \
    "--max-threads|--max-stackframe|--main-stacksize|--valgrind-stacksize|--sim-hints|"            \
    "--run-libc-freeres|--run-cxx-freeres|--soname-synonyms|--default-suppressions|--dsymutil|"    \
    "--show-below-main|--sigill-diagnostics|--allow-mismatched-debuginfo|--show-mismatched-frees"

static const char HELP[] =
    "Usage: puddle-memcheck [FLAG...] PROGRAM [ARGUMENT...]\n"
    "Run a program under Puddle, with Valgrind's flags and output.\n\n"
    "  --leak-check=no|summary|full      --error-exitcode=N\n"
    "  --show-leak-kinds=KINDS           --errors-for-leak-kinds=KINDS\n"
    "  --show-reachable=yes|no           --show-possibly-lost=yes|no\n"
    "  --suppressions=FILE               --gen-suppressions=all|no\n"
    "  --log-file=FILE  --log-fd=N       --xml=yes  --xml-file=FILE  --xml-fd=N\n"
    "  --trace-children=yes|no           --trace-children-skip=PATTERNS\n"
    "  --child-silent-after-fork=yes|no  --num-callers=N  -q\n\n"
    "Flags are also read from VALGRIND_OPTS and .valgrindrc.\n";

typedef struct {
    MemcheckRequest *request;
    Options *options;
    Arena *arena;
    const char *flag; // whole, for messages
    Span value;
} Reader;

[[noreturn]] static void refuse(const Reader *reader, const char *wanted) {
    die("bad option %s: it takes %s", reader->flag, wanted);
}

static int choice(const Reader *reader, const char *choices) {
    int index = span_choose(reader->value, choices, '|');
    if (index < 0) {
        refuse(reader, choices);
    }
    return index;
}

static bool is_yes(const Reader *reader) {
    return choice(reader, "no|yes") != 0;
}

static int number(const Reader *reader, uint64_t least, uint64_t most) {
    uint64_t count;
    if (!value_parse_count(reader->value, &count) || count < least || count > most) {
        refuse(reader, path_format(reader->arena, "a number from %d to %d", (int)least, (int)most));
    }
    return (int)count;
}

static unsigned leak_kinds(const Reader *reader) {
    unsigned kinds = 0;
    for (Span rest = reader->value; rest.size != 0;) {
        Reader one = *reader;
        one.value = span_take_until(&rest, ',');
        int index = choice(&one, "definite|indirect|possible|reachable|all|none");
        kinds |= index < LEAK_KINDS ? LEAK_KIND_BIT(index) : index == LEAK_KINDS ? ALL_KINDS : 0;
    }
    return kinds;
}

static void show_kinds(const Reader *reader, unsigned kinds) {
    unsigned *shown = &reader->request->style.shown_kinds;
    *shown = is_yes(reader) ? *shown | kinds : *shown & ~kinds;
}

// Valgrind counts the allocator's own frame.
static void set_callers(const Reader *reader, int callers) {
    options_set(reader->options, "depth",
                path_format(reader->arena, "%d", MIN(MAX(callers - 1, 1), DEPTH_LIMIT)),
                die_of_complaint, NULL);
}

static bool take_output_flag(const Reader *reader, Span name) {
    MemcheckRequest *request = reader->request;
    Destination *destination = span_take(&name, "--xml")   ? &request->xml
                               : span_take(&name, "--log") ? &request->text
                                                           : NULL;
    if (destination == &request->xml && name.size == 0) {
        request->writes_xml = is_yes(reader);
    } else if (destination != NULL && span_is(name, "-file")) {
        destination->file = reader->value.start;
    } else if (destination != NULL && span_is(name, "-fd")) {
        *destination = (Destination){.descriptor = number(reader, 0, INT_MAX)};
    } else {
        return false;
    }
    return true;
}

static bool take_leak_flag(const Reader *reader, Span name) {
    ValgrindStyle *style = &reader->request->style;
    if (span_is(name, "--leak-check")) {
        int index = choice(reader, "no|summary|full|yes");
        style->leak_check = (LeakCheck)MIN(index, LEAK_CHECK_FULL);
    } else if (span_is(name, "--show-leak-kinds")) {
        style->shown_kinds = leak_kinds(reader);
    } else if (span_is(name, "--errors-for-leak-kinds")) {
        style->error_kinds = leak_kinds(reader);
    } else if (span_is(name, "--show-reachable")) {
        show_kinds(reader, is_yes(reader)
                               ? ALL_KINDS
                               : LEAK_KIND_BIT(LEAK_REACHABLE) | LEAK_KIND_BIT(LEAK_INDIRECT));
    } else if (span_is(name, "--show-possibly-lost")) {
        show_kinds(reader, LEAK_KIND_BIT(LEAK_POSSIBLE));
    } else {
        return false;
    }
    return true;
}

static void take_flag(Reader *reader, const char *flag) {
    MemcheckRequest *request = reader->request;
    reader->flag = flag;
    reader->value = span_of(strncmp(flag, "--memcheck:", strlen("--memcheck:")) == 0
                                ? path_format(reader->arena, "--%s", flag + strlen("--memcheck:"))
                                : flag);
    Span name = span_take_until(&reader->value, '=');
    if (span_is(name, "-q") || span_is(name, "--quiet")) {
        request->style.is_quiet = true;
    } else if (span_is(name, "--tool")) {
        choice(reader, "memcheck");
    } else if (span_is(name, "--error-exitcode")) {
        request->error_exitcode = number(reader, 0, 255);
    } else if (span_is(name, "--exit-on-first-error")) {
        options_set(reader->options, "on_error", is_yes(reader) ? "abort" : "continue",
                    die_of_complaint, NULL);
    } else if (span_is(name, "--suppressions")) {
        options_set(reader->options, "suppressions",
                    path_format(reader->arena, "%.*s", SPAN_ARGUMENTS(reader->value)),
                    die_of_complaint, NULL);
    } else if (span_is(name, "--gen-suppressions")) {
        request->generates_rules = choice(reader, "no|yes|all") != 0;
    } else if (span_is(name, "--num-callers")) {
        set_callers(reader, number(reader, 1, 500));
    } else if (span_is(name, "--trace-children")) {
        request->traces_children = is_yes(reader);
    } else if (span_is(name, "--trace-children-skip")) {
        request->skipped_children = reader->value.start;
    } else if (span_is(name, "--child-silent-after-fork")) {
        request->silences_forks = is_yes(reader);
    } else if (span_is(name, "--help") || span_is(name, "-h") || span_is(name, "--version")) {
        fputs(span_is(name, "--version") ? "puddle-memcheck " PUDDLE_VERSION "\n" : HELP, stdout);
        exit(EXIT_SUCCESS);
    } else if (!take_leak_flag(reader, name) && !take_output_flag(reader, name) &&
               span_choose(name, FLAGS_WITHOUT_EFFECT, '|') < 0) {
        die("unknown option %s; see puddle-memcheck --help", flag);
    }
}

// A flag for another tool is passed over, since one file serves them all.
static void take_words(Reader *reader, Span text) {
    span_take(&text, BYTE_ORDER_MARK);
    char *rest = path_format(reader->arena, "%.*s", SPAN_ARGUMENTS(text));
    for (const char *word; (word = strsep(&rest, " \t\r\n")) != NULL;) {
        bool names_a_tool = word[strcspn(word, ":=")] == ':';
        if (word[0] != '\0' && (!names_a_tool || strstr(word, "--memcheck:") == word)) {
            take_flag(reader, word);
        }
    }
}

// Flags can name files to write, so a file that another user could have planted is left alone.
static void take_file(Reader *reader, const char *folder) {
    const char *path = path_format(reader->arena, "%s/.valgrindrc", folder);
    struct stat status;
    Contents contents;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & S_IWOTH) == 0 && contents_open(&contents, reader->arena, path)) {
        take_words(reader, (Span){contents.bytes, contents.size});
        contents_close(&contents);
    }
}

MemcheckRequest memcheck_read_flags(char **arguments, Options *options, Arena *arena) {
    MemcheckRequest request = {
        .style = {LEAK_CHECK_SUMMARY, VALGRIND_USUAL_KINDS, VALGRIND_USUAL_KINDS, false},
        .skipped_children = "",
        .text.descriptor = STDERR_FILENO,
        .xml.descriptor = -1};
    Reader reader = {&request, options, arena, NULL, {}};
    const char *home = getenv("HOME");
    const char *words = getenv("VALGRIND_OPTS");
    set_callers(&reader, USUAL_CALLERS);
    take_file(&reader, home != NULL ? home : ".");
    take_words(&reader, span_of(words != NULL ? words : ""));
    take_file(&reader, ".");
    for (; *arguments != NULL && (*arguments)[0] == '-'; arguments++) {
        if (strcmp(*arguments, "--") == 0) {
            arguments++;
            break;
        }
        take_flag(&reader, *arguments);
    }
    if (*arguments == NULL) {
        die("no program was given; see puddle-memcheck --help");
    }
    if (request.writes_xml && request.xml.file == NULL && request.xml.descriptor < 0) {
        die("--xml=yes needs --xml-file or --xml-fd");
    }
    if (request.writes_xml && request.style.leak_check == LEAK_CHECK_SUMMARY) {
        request.style.leak_check = LEAK_CHECK_FULL; // as in Valgrind: its XML has no summary
    }
    options_set(options, "leaks", request.style.leak_check != LEAK_CHECK_NO ? "on" : "off",
                die_of_complaint, NULL);
    request.program = arguments;
    return request;
}

#include "process/annotations.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "core/items.h"
#include "os/client_request.h"
#include "process/additions.h"
#include "process/checks.h"
#include "process/sanitized.h"
#include "reporting/identity.h"
#include "reporting/run.h"
#include "reporting/survey.h"
#include "trace/cfi.h"
#include "trace/module.h"
#include "trace/rules.h"

#define NOTE_SIZE 400

// From valgrind.h and memcheck.h, which promise that the numbers never change.
enum {
    RUNNING_ON_VALGRIND = 0x1001,
    MALLOCLIKE_BLOCK = 0x1301,
    FREELIKE_BLOCK = 0x1302,
    CREATE_MEMPOOL = 0x1303,
    DESTROY_MEMPOOL = 0x1304,
    MEMPOOL_ALLOC = 0x1305,
    MEMPOOL_FREE = 0x1306,
    MEMPOOL_TRIM = 0x1307,
    MOVE_MEMPOOL = 0x1308,
    MEMPOOL_CHANGE = 0x1309,
    MEMPOOL_EXISTS = 0x130A,
    RESIZEINPLACE_BLOCK = 0x130B,

    MEMCHECK = 'M' << 24 | 'C' << 16,
    MAKE_MEM_UNDEFINED = MEMCHECK + 1,
    MAKE_MEM_DEFINED = MEMCHECK + 2,
    DO_LEAK_CHECK = MEMCHECK + 6,
    COUNT_LEAKS = MEMCHECK + 7,
    COUNT_LEAK_BLOCKS = MEMCHECK + 12,
};

// Which of a request's arguments, counted from 1, gives each part of the call. 0 is none.
typedef struct {
    uint32_t number;
    ItemsAction action;
    uint8_t pool;
    uint8_t start;
    uint8_t new_start;
    uint8_t size;
} Translation;

static const Translation TRANSLATIONS[] = {
    {MALLOCLIKE_BLOCK, ITEMS_ADD, .start = 1, .size = 2},
    {FREELIKE_BLOCK, ITEMS_RELEASE, .start = 1},
    {RESIZEINPLACE_BLOCK, ITEMS_CHANGE, .start = 1, .new_start = 1, .size = 3},
    {CREATE_MEMPOOL, ITEMS_CREATE_POOL, .pool = 1},
    {DESTROY_MEMPOOL, ITEMS_DESTROY_POOL, .pool = 1},
    {MEMPOOL_ALLOC, ITEMS_ADD, .pool = 1, .start = 2, .size = 3},
    {MEMPOOL_FREE, ITEMS_RELEASE, .pool = 1, .start = 2},
    {MEMPOOL_TRIM, ITEMS_TRIM_POOL, .pool = 1, .start = 2, .size = 3},
    {MOVE_MEMPOOL, ITEMS_MOVE_POOL, .pool = 1, .new_start = 2},
    {MEMPOOL_CHANGE, ITEMS_CHANGE, .pool = 1, .start = 2, .new_start = 3, .size = 4},
    {MEMPOOL_EXISTS, ITEMS_FIND_POOL, .pool = 1},
    {MAKE_MEM_UNDEFINED, ITEMS_REUSE, .start = 1, .size = 2},
    {MAKE_MEM_DEFINED, ITEMS_REUSE, .start = 1, .size = 2},
};

static Additions plugins;
static LeakFigures last_check;

static Caller caller_of(const Registers *registers) {
    uintptr_t signal_sp = client_request_as_signal(registers);
    if (signal_sp != 0 && rules_find(registers->pc).kind == RULE_UNKNOWN) {
        return (Caller){.pc = (uintptr_t)arch_signal_return, .sp = signal_sp};
    }
    return (Caller){registers->pc, registers->value[REGISTER_SP], registers->value[REGISTER_FP]};
}

static void pass_on(const Translation *how, const uintptr_t *words, Registers *registers) {
    ItemsCall call = {.call = CALL_CLIENT_REQUEST,
                      .action = how->action,
                      .has_pool = how->pool != 0,
                      .pool = words[how->pool],
                      .start = how->start != 0 ? words[how->start] : 0,
                      .new_start = words[how->new_start],
                      .size = words[how->size]};
    if (how->start != 0 && call.start == 0 && call.action != ITEMS_TRIM_POOL) {
        return; // as free(NULL), or an allocation that failed
    }
    bool has_succeeded = items_call(&call, caller_of(registers));
    if (call.action == ITEMS_FIND_POOL) {
        registers->value[CLIENT_REQUEST_RESULT] = has_succeeded;
    }
}

// Only a function that calls nothing keeps variables in the red zone, and the request's own words
// then lie there. In any other, the zone is left out, since it holds the stale frames of its calls.
SLOW_PATH static void check_leaks(const Registers *at_request) {
    Registers registers = *at_request;
    if (registers.value[REGISTER_SP] - registers.value[CLIENT_REQUEST_WORDS] <= RED_ZONE) {
        registers.value[REGISTER_SP] -= RED_ZONE;
    }
    int saved_errno = errno;
    last_check = checks_leaks_at(&registers);
    errno = saved_errno;
}

static void count_leaks(const uintptr_t *words) {
    const Amount amounts[] = {last_check.leaked, last_check.possible, last_check.reachable,
                              last_check.hidden};
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        *(uintptr_t *)words[i + 1] = words[0] == COUNT_LEAKS ? amounts[i].bytes : amounts[i].blocks;
    }
}

SLOW_PATH static void *answer(Registers *registers) {
    const uintptr_t *words = (const uintptr_t *)registers->value[CLIENT_REQUEST_WORDS];
    if (words[0] == RUNNING_ON_VALGRIND) {
        registers->value[CLIENT_REQUEST_RESULT] = 1;
    } else if (words[0] == DO_LEAK_CHECK) {
        check_leaks(registers);
    } else if (words[0] == COUNT_LEAKS || words[0] == COUNT_LEAK_BLOCKS) {
        count_leaks(words);
    }
    for (size_t i = 0; i < COUNT_OF(TRANSLATIONS); i++) {
        if (words[0] == TRANSLATIONS[i].number) {
            pass_on(&TRANSLATIONS[i], words, registers);
        }
    }
    return NULL;
}

static void answer_without_residue(Registers *registers) {
    arch_wipe_stack(answer(registers), RESIDUE_LEAST);
}

static void note_unanswered(const Module *module, const char *cause) {
    static bool was_noted;
    if (!was_noted) {
        was_noted = true;
        char note[NOTE_SIZE];
        snprintf(note, sizeof note,
                 "client requests in %.200s were not rewritten, because %s, so leaks inside its "
                 "pools cannot be seen",
                 module_is_program(module->map) ? identity_program() : module->map->l_name, cause);
        survey_note_opaque_pool(note);
    }
}

// A segment that begins with the file's header also holds constants, and those of a compiler may
// include the sequence. There only what an unwind table covers is known to be code.
static bool is_code(const Module *module, const ElfW(Phdr) * segment, uintptr_t address) {
    const ElfW(Phdr) *index = module_segment(module, PT_GNU_EH_FRAME);
    uintptr_t start = index != NULL ? module_segment_range(module, index).start : 0;
    Cfi cfi;
    return segment->p_offset != 0 || module_segment_at(module, start) != segment ||
           cfi_search(start, module_segment_range(module, segment), address, &cfi);
}

// The pages stay executable throughout, since they may hold code that is running.
static bool rewrite(uint8_t *code, const ElfW(Phdr) * segment) {
    static bool is_ready;
    is_ready = is_ready || client_requests_start(answer_without_residue);
    Range pages = pages_around((Range){(uintptr_t)code, (uintptr_t)code + CLIENT_REQUEST_SIZE});
    size_t size = pages.end - pages.start;
    if (!is_ready ||
        !pages_protect((void *)pages.start, size, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        return false;
    }
    client_request_rewrite(code);
    if ((segment->p_flags & PF_W) == 0) {
        pages_protect((void *)pages.start, size, PROT_READ | PROT_EXEC);
    }
    return true;
}

static void rewrite_segment(const Module *module, const ElfW(Phdr) * segment) {
    if ((segment->p_flags & PF_R) == 0) {
        note_unanswered(module, "its code cannot be read");
        return;
    }
    uint8_t *at = (uint8_t *)module_segment_range(module, segment).start;
    const uint8_t *end = at + segment->p_filesz;
    for (; (at = memmem(at, (size_t)(end - at), CLIENT_REQUEST, CLIENT_REQUEST_SIZE)) != NULL;
         at++) {
        if ((uintptr_t)at % CLIENT_REQUEST_ALIGNMENT != 0 ||
            !is_code(module, segment, (uintptr_t)at)) {
            note_unanswered(module, "they cannot be told from its data");
        } else if (!rewrite(at, segment)) {
            note_unanswered(module, "the system forbids changing code");
            return;
        }
    }
}

static void rewrite_module(const struct link_map *map) {
    Module module;
    if (module_is_puddle(map) || !module_from_map(map, &module)) {
        return;
    }
    for (size_t i = 0; i < module.segment_count; i++) {
        if (module.segments[i].p_type == PT_LOAD && (module.segments[i].p_flags & PF_X) != 0) {
            rewrite_segment(&module, &module.segments[i]);
        }
    }
}

void annotations_start(void) {
    if (active_options.annotations && is_checking() && !run.is_silent && !sanitizer_is_present()) {
        plugins.meet = rewrite_module;
        for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
            plugins.seen++;
            rewrite_module(map);
        }
    }
}

void annotations_look_at_plugins(void) {
    if (plugins.meet != NULL) {
        additions_look(&plugins);
    }
}

#include "core/marks.h"

#include <string.h>

#include "core/errors.h"
#include "ledger/sites.h"

#define MARK_TEXT_LIMIT 1024 // of all the nested marks together
#define CUT_SIGN "[...]"
#define TAG_SHIFT 8 // above the call

static void update_tag(Thread *thread) {
    uint64_t tag = (uint64_t)marks_text(&thread->marks) << 1 | (thread->marks.ignoring_depth != 0);
    thread->marks_tag = trail_tag(tag << TAG_SHIFT);
}

// Where marks are left out, for want of depth or of room, CUT_SIGN stands for them.
static TextId nested_text(const Marks *marks, const char *class_name, const char *method) {
    const char *outer = ledger_text_at(marks_text(marks));
    char text[MARK_TEXT_LIMIT + sizeof CUT_SIGN];
    char *end = stpcpy(text, outer);
    size_t length = (size_t)(end - text);
    if (length >= strlen(CUT_SIGN) && strcmp(end - strlen(CUT_SIGN), CUT_SIGN) == 0) {
        return marks_text(marks);
    }
    if (marks->depth + 1 == MARK_DEPTH_LIMIT ||
        length + strlen(class_name) + strlen(method) + strlen("[/]") > MARK_TEXT_LIMIT) {
        memcpy(end, CUT_SIGN, sizeof CUT_SIGN);
        return ledger_text(text);
    }
    const char *pieces[] = {"[", class_name, "/", method, "]"};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        end = stpcpy(end, pieces[i]);
    }
    return ledger_text(text);
}

void marks_push(const char *class_name, const char *method) {
    Thread *thread = thread_enter(CALL_API);
    if (thread == NULL) {
        return;
    }
    if (class_name == NULL || method == NULL) {
        errors_report_misuse(thread, "puddle_mark_push was given NULL");
    }
    Marks *marks = &thread->marks;
    if (marks->depth < MARK_DEPTH_LIMIT) {
        marks->texts[marks->depth + 1] = nested_text(marks, class_name != NULL ? class_name : "?",
                                                     method != NULL ? method : "?");
    }
    marks->depth++;
    update_tag(thread);
    thread_leave(thread);
}

static void unnest(Thread *thread, size_t *depth, const char *misuse) {
    if (*depth == 0) {
        errors_report_misuse(thread, misuse);
    } else {
        --*depth;
    }
    update_tag(thread);
    thread_leave(thread);
}

void marks_pop(void) {
    Thread *thread = thread_enter(CALL_API);
    if (thread != NULL) {
        unnest(thread, &thread->marks.depth, "puddle_mark_pop found no mark");
    }
}

void marks_begin_ignoring(void) {
    Thread *thread = thread_enter(CALL_API);
    if (thread != NULL) {
        thread->marks.ignoring_depth++;
        update_tag(thread);
        thread_leave(thread);
    }
}

void marks_end_ignoring(void) {
    Thread *thread = thread_enter(CALL_API);
    if (thread != NULL) {
        unnest(thread, &thread->marks.ignoring_depth, "__lsan_enable without __lsan_disable");
    }
}

// What a thread says about the blocks that it is about to allocate: [Class/method] marks, and
// stretches in which leaks do not count. Both nest, and become part of each block's site.
#pragma once

#include "core/thread.h"

void marks_push(const char *class_name, const char *method);
void marks_pop(void);

void marks_begin_ignoring(void);
void marks_end_ignoring(void);

static inline TextId marks_text(const Marks *marks) {
    return marks->texts[MIN(marks->depth, MARK_DEPTH_LIMIT)];
}

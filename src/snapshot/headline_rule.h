// The rule that picks a stack's headline. It is inlined into its two users, which differ only in
// whether they remember what they have learnt of a frame.
#pragma once

#include "snapshot/headline.h"

typedef enum : uint8_t {
    ROLE_UNKNOWN,
    ROLE_CALLER,
    ROLE_INTERPRETER, // a caller, except in a stack that has Python frames
    ROLE_WRAPPER,
    ROLE_START_UP
} FrameRole;

// Of a caller, `*inlined` becomes the first symbol that is no wrapper.
FrameRole headline_frame_role(const Snapshot *snapshot, const SnapshotFrame *frame,
                              size_t *inlined);

// Whether a frame counts as a caller in the site's stack. `*has_python` starts out negative, since
// most stacks never raise the question.
FAST_PATH bool headline_is_caller_in(const Snapshot *snapshot, const SnapshotSite *site,
                                     FrameRole role, int *has_python) {
    if (UNLIKELY(role == ROLE_INTERPRETER) && *has_python < 0) {
        *has_python = headline_has_python(snapshot, site);
    }
    return role == ROLE_CALLER || (role == ROLE_INTERPRETER && *has_python == 0);
}

// These are places in a stack.
typedef struct {
    bool has_caller;
    bool has_named_wrapper;
    size_t caller;  // the innermost
    size_t wrapper; // the outermost with a name that lies inside the caller; otherwise 0
} HeadlineChoice;

typedef FrameRole RoleFinder(uint32_t frame, void *context);

FAST_PATH HeadlineChoice headline_choose(const Snapshot *snapshot, const SnapshotSite *site,
                                         RoleFinder *role_of, void *context) {
    const uint32_t *stack = snapshot->stacks.rows + site->first_frame;
    HeadlineChoice choice = {};
    int has_python = -1;
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        FrameRole role = role_of(stack[depth], context);
        if (role == ROLE_START_UP) {
            break;
        }
        if (headline_is_caller_in(snapshot, site, role, &has_python)) {
            choice.has_caller = true;
            choice.caller = depth;
            break;
        }
        if (snapshot->frames.rows[stack[depth]].symbol_count != 0) {
            choice.has_named_wrapper = true;
            choice.wrapper = depth;
        }
    }
    return choice;
}

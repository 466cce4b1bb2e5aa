// The three fork handlers. They must be registered before any others, so that every other handler
// runs while the heap is unlocked.
#pragma once

void forking_prepare(void);
void forking_resume_parent(void);
void forking_begin_child(void);

// While this is set, a child of this thread answers for its parent, which leaves without a report.
void forking_expect_heir(bool is_expected);

// For a child that was made without the handlers. It makes no report.
void forking_begin_bare_child(void);

// Carries the allocator across a fork. The three handlers must be registered before any others, so
// that every other handler runs while the heap is unlocked.
#pragma once

void forking_prepare(void);
void forking_resume_parent(void);
void forking_begin_child(void);

// For the ways to fork that run no handlers. They may be used where no lock can be waited for, so
// the child reports only if the allocator happened to be idle. `flags` are clone's.
void forking_prepare_bare(unsigned long flags);

// Around daemon(), whose child answers for its parent, which leaves without a report.
void forking_before_daemon(void);
void forking_after_daemon(void);

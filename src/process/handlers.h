// Puddle's signal handler stands in for the program's action wherever it has work to do first: a
// report before a default action that kills, a guard page's fault, a snapshot, a move off Puddle's
// signal stack. The program is shown the action that it set, and gets what that would have done.
#pragma once

#include "os/signals.h"

// Stands in as far as the process's sandbox allows. May be repeated.
void handlers_start(void);

// Steps down wherever the stand-in needs system calls, which a coming sandbox may forbid.
void handlers_stop(void);

// Gives one signal the program's own action, until the next review.
void handlers_withdraw(int number);

// Call after the program may have changed a signal's action.
void handlers_review(int number);

// Call before abort(), so that it is reported even if SIGABRT is ignored, or the stack is full.
void handlers_expect_abort(void);

// The program's action, if `handler` is Puddle's stand-in for it; otherwise NULL.
const SignalAction *handlers_hidden_action(int number, void (*handler)(int));

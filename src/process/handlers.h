// Puddle's signal handler stands in for the program's action wherever it has work to do first: a
// report before a default action that kills, a guard page's fault, a snapshot. The program is shown
// the action that it set, and gets what that action would have done.
#pragma once

#include "os/signals.h"

// Stands in as far as the process's sandbox allows, and steps down again. Both may be repeated.
void handlers_start(void);
void handlers_stop(void);

// Gives one signal the program's own action, until the next review.
void handlers_withdraw(int number);

// Call after the program may have changed a signal's action.
void handlers_review(int number);

// The program's action, if `handler` is Puddle's stand-in for it; otherwise NULL.
const SignalAction *handlers_hidden_action(int number, void (*handler)(int));

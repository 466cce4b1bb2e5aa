// Puddle's signal handler stands in for the program's action wherever it has work to do first: a
// report before a default action that kills, a guard page's fault, a snapshot. The program is shown
// the action that it set, and gets what that action would have done.
#pragma once

#include "os/signals.h"

void handlers_start(void);

// Call after the program may have changed a signal's action.
void handlers_review(int number);

// The program's action, if `handler` is Puddle's stand-in for it; otherwise NULL.
const SignalAction *handlers_hidden_action(int number, void (*handler)(int));

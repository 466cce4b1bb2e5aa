// The collector's replies to the command.
#pragma once

#include "cli/collect/switchboard.h"

// Sends a snapshot of each running process in the tree that the question names.
void reply_with_look(Switchboard *board, int connection, RunEvent question);

// Waits for the processes that are about to begin or end, and completes the folder. Sends what that
// lacks: the processes that still run, and those whose files could not be kept.
void reply_with_conclusion(Switchboard *board, int connection, int status);

// Archives a record for each program that was expected and has ended without a word.
void archive_absentees(Members *members);

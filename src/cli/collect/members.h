// The collector's account of the run's living processes: one member for each process image, from
// its first event until its record has gone to the archive and the process has died.
#pragma once

#include <sys/types.h>

#include "cli/collect/archive.h"
#include "cli/records/wire.h"
#include "snapshot/roll_call.h"

typedef enum {
    MEMBER_RECORDING,
    MEMBER_IN_EXEC,     // `report` is its last word, unless the exec fails
    MEMBER_HANDED_OVER, // its child has taken over its records, unless the fork fails
    MEMBER_SETTLED,     // nothing more is due from it, but it may yet start others
} MemberState;

typedef struct {
    uint32_t own_pid; // with `started_at`, what its events call it
    uint64_t started_at;
    pid_t pid; // as the collector sees it; 0 if that is not known
    char program[PROGRAM_NAME_LIMIT];
    MemberState state;
    bool has_died;
    int fatal_signal;
    int watch;    // a pidfd, or -1
    int ledger;   // a file in memory, or -1
    Bytes pieces; // of the snapshot that is arriving
    Record *report;
    Record *answer; // to a request for a scan
    bool is_asked;
    int checkpoint; // holds the lock on the ledger's copy in the folder; or -1
    uint64_t checkpoint_due;
} Member;

typedef struct {
    Archive *archive;
    RollCall roll; // of the programs that were expected
    pid_t first_pid;
    bool awaits_first_status; // which only `puddle run` can tell
    int first_status;
    bool has_newly_dead;
    Member **list;
    size_t count;
} Members;

// Takes an event that has shown the secret. It may take over the message's file.
void members_take(Members *members, Message *message);

Member *members_with_pid(const Members *members, pid_t pid);

void member_check_life(Member *member, bool has_signalled_death);

// True if the member has handed over the file for its ledger, but has not yet written to it.
bool member_is_starting(const Member *member);

// Archives and forgets the members that have died.
void members_bury(Members *members);

// Sends a member's last word to the archive, or else what its ledger shows.
void members_settle(Members *members, Member *member);

// A record of what the member's ledger shows now. The caller frees the record.
Record *member_look(const Member *member);

// Copies the ledgers that are due to the folder, which then tells something even if the collector
// is killed along with them.
void members_checkpoint(Members *members);

// A record that says why an expected program gave no verdict. NULL if it left files after all.
Record *members_absentee(const Members *members, const RollEntry *expected);

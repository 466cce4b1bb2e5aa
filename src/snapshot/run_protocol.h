// How the processes of a run know each other, and what they tell whoever gives its verdict: the
// collector of `puddle run`, over a socket, or the first process of a bare preload, in a file.
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "ledger/format.h"

#define RUN_VARIABLE "PUDDLE_RUN"
#define PROGRAM_NAME_LIMIT 64

enum {
    RUN_HAS_COLLECTOR = 1,
    RUN_BEGAN_SANDBOXED = 2,    // under a seccomp filter
    RUN_HAS_GATE = 4,           // the first process accounts for every other, for `exitcode`
    RUN_HAS_TERMINAL = 8,       // it tells a terminal how many others had findings
    RUN_SHARES_NO_LEDGERS = 16, // the collector's own limit on file sizes leaves no room for them
};

// What RUN_VARIABLE holds. Only the run's processes, their owner and root can read it.
typedef struct {
    int first_pid;   // with a collector, that of `puddle run`, which is the first process's parent
    uint32_t owner;  // the user who began the run
    uint64_t name;   // random, and public: it names the run's socket and folder
    uint64_t secret; // random, and private: it is the right to add to the run
    uint32_t flags;
    uint32_t destination;                   // run_destination of its options
    char first_program[PROGRAM_NAME_LIMIT]; // safe in a file name
    char directory[PATH_MAX];               // where it began
} RunTicket;

#define RUN_TICKET_TEXT_LIMIT (PATH_MAX + 3 * PROGRAM_NAME_LIMIT)

void run_ticket_write(const RunTicket *ticket, char text[RUN_TICKET_TEXT_LIMIT]);
bool run_ticket_read(RunTicket *ticket, const char *text);

// A hash of where reports go. A descendant that is given another place is a run of its own.
uint32_t run_destination(const char *log, const char *output);

// Copies a program's name, with only such characters as are harmless in a file's name.
void run_copy_safe_name(char name[PROGRAM_NAME_LIMIT], const char *text, size_t length);

typedef struct {
    struct sockaddr_un address;
    socklen_t size; // 0 if the name does not fit
} RunAddress;

// A collector listens at two addresses. The abstract one is in reach of any user and root folder.
// The one in the run's folder is in reach of any network namespace.
#define RUN_ABSTRACT_PREFIX "puddle-run."
#define RUN_SOCKET_NAME "puddle.socket"
RunAddress run_abstract_address(uint64_t name);
RunAddress run_folder_address(const char *folder);

// A process image is named by its pid, as it sees that itself, and by the time at which it began.
typedef enum {
    EVENT_NONE,
    // The payload of these is a program's name and a reason, each followed by a NUL.
    EVENT_EXPECTED,   // this pid starts a program; a reason says that it cannot be measured
    EVENT_CALLED_OFF, // the exec that was expected at this time has failed
    EVENT_BEGAN,      // a new program has loaded Puddle
    EVENT_FORKED,     // a copy of a process has begun
    EVENT_RESUMED,    // an image that had ended carries on after all
    EVENT_ENDED,      // `detail` is an EventEnding
    // These are for the collector alone, and the payload is a piece of a saved snapshot.
    EVENT_PIECE,   // more is to come; one of the next four brings the last piece
    EVENT_ERROR,   // an error, as it is found
    EVENT_SECTION, // a check that the program asked for. `detail` errors were logged before it
    EVENT_REPORT,  // the last one; `detail` is as above
    EVENT_ANSWER,  // to a request for a scan
    // The command asks these of the collector, which sends back saved snapshots.
    EVENT_ASK_LOOK,       // at the tree from `pid` down, or all if that is 0; `detail` is AskFlags,
                          // and `time` is how long a scan may take
    EVENT_ASK_CONCLUSION, // the first process has ended, and `detail` is its wait status
    EVENT_DONE, // ends the collector's reply; `detail` is a Reply, and the payload a complaint
    EVENT_KINDS
} EventKind;

// The detail of an event other than an end: the options leave this process out of the verdict.
#define EVENT_IS_LEFT_OUT 1

typedef enum { ENDED_WELL, ENDED_CRASHED, ENDED_WITHOUT_VERDICT, ENDED_WITH_FINDINGS } EventEnding;

typedef enum { REPLY_GIVEN, REPLY_NOT_IN_RUN, REPLY_REFUSED } Reply;

enum { ASK_SCAN = 1, ASK_ONE_PROCESS = 2 };
typedef uint16_t AskFlags;

// The value that comes with SIGNAL_REQUEST is one of these, plus REQUEST_KINDS times a number of
// the asker's choosing. A process with no collector leaves its answer in a sealed file in memory,
// named ANSWER_PREFIX and that number, which its owner and root can open through /proc in any
// namespace.
typedef enum {
    REQUEST_SCAN_FOR_COLLECTOR,
    REQUEST_LOOK,
    REQUEST_SCAN,
    REQUEST_RELEASE, // the answer has been taken
    REQUEST_KINDS
} RequestKind;

#define ANSWER_PREFIX "puddle-answer."

typedef struct {
    uint64_t secret;
    uint64_t time; // nanoseconds since 1970
    uint32_t pid;
    uint32_t sender; // its own pid, as it sees it; the kernel tells the collector the outer one
    uint32_t size;   // of the payload that follows
    uint16_t kind;
    uint16_t detail;
} RunEvent;

// The size of the ledger's file in memory, which a process sends with EVENT_BEGAN or EVENT_FORKED.
// Only what is touched takes room.
#define LEDGER_FILE_LIMIT ((LEDGER_CHUNK_LIMIT + 1) * LEDGER_CHUNK_SIZE)

#define EVENT_PAYLOAD_LIMIT 65536
#define EVENT_REASON_LIMIT 192

typedef struct {
    RunEvent event;
    char payload[PROGRAM_NAME_LIMIT + EVENT_REASON_LIMIT];
} NamedEvent;

// Fills in the payload, and returns the size of the whole.
size_t named_event_fill(NamedEvent *named, const char *program, const char *reason);

#include "cli/collect/members.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/collect/residence.h"
#include "cli/records/process.h"
#include "os/clock.h"
#include "os/files.h"
#include "snapshot/capture.h"
#include "snapshot/thread_names.h"

#define SHORTEST_CHECKPOINT_GAP SECOND
#define LONGEST_CHECKPOINT_GAP (30 * SECOND)
#define CHECKPOINT_COST_ONE_IN 100

// Connections must still find descriptors, so a crowd of processes does without ledgers and
// watches.
static int keep_if_spare(int descriptor) {
    if (descriptor >= getdtablesize() / 4 * 3) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

Member *members_with_pid(const Members *members, pid_t pid) {
    for (size_t i = members->count; i-- > 0;) {
        if (members->list[i]->pid == pid) {
            return members->list[i];
        }
    }
    return NULL;
}

static Member *member_named(const Members *members, const RunEvent *event) {
    for (size_t i = members->count; i-- > 0;) {
        if (members->list[i]->own_pid == event->pid &&
            members->list[i]->started_at == event->time) {
            return members->list[i];
        }
    }
    return NULL;
}

// The kernel translates only the sender's own pid.
static pid_t outer_pid(const Message *message) {
    const RunEvent *event = &message->event;
    return event->pid == event->sender                   ? message->sender.pid
           : (pid_t)event->sender == message->sender.pid ? (pid_t)event->pid
                                                         : 0;
}

static Member *add_member(Members *members, const Message *message, MemberState state) {
    Member *member = must(malloc(sizeof *member));
    pid_t pid = outer_pid(message);
    *member = (Member){.own_pid = message->event.pid,
                       .started_at = message->event.time,
                       .pid = pid,
                       .state = state,
                       .watch = keep_if_spare((int)syscall(SYS_pidfd_open, pid, 0)),
                       .ledger = -1,
                       .checkpoint = -1,
                       .checkpoint_due = clock_monotonic() + SHORTEST_CHECKPOINT_GAP};
    snprintf(member->program, sizeof member->program, "%.*s",
             (int)MIN(message->event.size, PROGRAM_NAME_LIMIT - 1), message->payload);
    members->list =
        (Member **)must(reallocarray((void *)members->list, members->count + 1, sizeof(Member *)));
    members->has_newly_dead |= member->watch < 0;
    return members->list[members->count++] = member;
}

// A process whose own limit on file sizes is too low waits for the collector to size its ledger.
static void size_ledger(int file) {
    struct stat status;
    struct rlimit limit;
    if (fstat(file, &status) == 0 && status.st_size == 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
        ftruncate(file, (off_t)MIN(limit.rlim_cur, LEDGER_FILE_LIMIT)) != 0) {
        say("cannot make room for a ledger: %m");
    }
}

static void begin_image(Members *members, Message *message) {
    Member *earlier =
        outer_pid(message) != 0 ? members_with_pid(members, outer_pid(message)) : NULL;
    if (earlier != NULL) {
        members_settle(members, earlier);
        earlier->has_died = true;
    }
    bool is_left_out = message->event.detail == EVENT_IS_LEFT_OUT;
    Member *member = add_member(members, message, is_left_out ? MEMBER_SETTLED : MEMBER_RECORDING);
    if (message->file >= 0) {
        size_ledger(message->file);
        member->ledger = keep_if_spare(message->file);
        message->file = -1;
    }
}

// Processes in different namespaces may have one pid, so a record bears the collector's.
static Record *identify(Record *record, const Member *member) {
    SnapshotProcess *process = &record->snapshot.process;
    process->pid = member->pid != 0 ? (uint32_t)member->pid : member->own_pid;
    process->started_at = member->started_at;
    return record;
}

static void take_snapshot(Members *members, Member *member, const RunEvent *event) {
    Record *record = record_decode(member->pieces.start, member->pieces.size);
    bytes_free(&member->pieces);
    if (record == NULL) {
        return;
    }
    identify(record, member);
    record->logged_errors = event->detail;
    record->kind = event->kind;
    if (event->kind == EVENT_ANSWER) {
        record_free(member->answer);
        member->answer = record;
    } else if (event->kind != EVENT_REPORT) {
        archive_add(members->archive, record);
    } else {
        record_free(member->report);
        member->report = record;
        member->state = MEMBER_IN_EXEC;
        if (record->snapshot.process.ending != ENDING_EXEC) {
            members_settle(members, member);
        }
    }
}

void members_take(Members *members, Message *message) {
    const RunEvent *event = &message->event;
    EventKind kind = event->kind;
    if (kind == EVENT_EXPECTED || kind == EVENT_CALLED_OFF || kind == EVENT_BEGAN) {
        roll_call_add(&members->roll, event, message->payload);
        must_be_whole(members->roll.arena);
    }
    Member *member = member_named(members, event);
    if (kind == EVENT_BEGAN || kind == EVENT_FORKED) {
        begin_image(members, message);
    } else if (kind == EVENT_EXPECTED && outer_pid(message) != 0 &&
               members_with_pid(members, outer_pid(message)) == NULL) {
        add_member(members, message, MEMBER_SETTLED);
    } else if (member == NULL) {
        return;
    } else if (kind >= EVENT_PIECE) {
        bytes_append(&member->pieces, message->payload, event->size);
        if (kind != EVENT_PIECE) {
            take_snapshot(members, member, event);
        }
    } else if (member->state != MEMBER_SETTLED && (kind == EVENT_ENDED || kind == EVENT_RESUMED)) {
        member->state = kind == EVENT_ENDED ? MEMBER_HANDED_OVER : MEMBER_RECORDING;
        record_free(member->report);
        member->report = NULL;
    }
}

void member_check_life(Member *member, bool has_signalled_death) {
    if (!member->has_died && (has_signalled_death || !process_is_alive(member->pid))) {
        member->has_died = true;
        member->fatal_signal = member->state == MEMBER_RECORDING
                                   ? process_fatal_signal(member->pid, member->watch)
                                   : 0;
    }
}

static bool has_ledger_header(const Member *member) {
    char header[sizeof LEDGER_MAGIC];
    return pread(member->ledger, header, sizeof header, 0) == sizeof header &&
           capture_is_ledger(header, sizeof header);
}

bool member_is_starting(const Member *member) {
    return member->state == MEMBER_RECORDING && !member->has_died && member->ledger >= 0 &&
           !has_ledger_header(member);
}

// The part of the member's ledger that is in use. `bytes` is NULL if there is none.
static Contents map_ledger(const Member *member) {
    struct stat status;
    if (!has_ledger_header(member) || fstat(member->ledger, &status) != 0) {
        return (Contents){};
    }
    size_t size = (size_t)status.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, member->ledger, 0);
    return bytes != MAP_FAILED ? (Contents){bytes, size, .is_mapped = true} : (Contents){};
}

Record *member_look(const Member *member) {
    Record *record = record_new();
    Snapshot *snapshot = &record->snapshot;
    Contents ledger = map_ledger(member);
    Capture capture;
    const char *problem = "it shares no ledger, and has made no report";
    if (ledger.bytes == NULL ||
        !capture_ledger_file(&capture, snapshot, ledger.bytes, ledger.size, &problem)) {
        snapshot->process.program = snapshot_save_text(snapshot, member->program);
        snapshot->process.unmeasured_reason = snapshot_save_text(snapshot, problem);
        snapshot->process.is_descendant = true;
    } else if (!member->has_died) {
        residence_add(&capture, member->pid);
    }
    contents_close(&ledger);
    thread_names_read(snapshot, member->pid);
    uint64_t now = clock_since_1970();
    snapshot->process.duration =
        MAX(snapshot->process.duration, now - MIN(now, member->started_at));
    return identify(record, member);
}

static const char *ledger_path(const Members *members, const Member *member) {
    return archive_path(members->archive, (uint32_t)member->pid, member->started_at, "ledger");
}

static void drop_checkpoint(Member *member) {
    if (member->checkpoint >= 0) {
        close(member->checkpoint);
        member->checkpoint = -1;
    }
}

// The header counts rows only once their chunk is there, so the copy is taken again if one is
// added.
static void save_ledger(const Members *members, const Member *member) {
    Contents ledger = map_ledger(member);
    const LedgerHeader *header = (const LedgerHeader *)ledger.bytes;
    for (uint32_t saved = UINT32_MAX;
         header != NULL && saved != LOAD_ACQUIRE(header->chunk_count);) {
        saved = LOAD_ACQUIRE(header->chunk_count);
        int result = file_replace(ledger_path(members, member), header,
                                  MIN((saved + (size_t)1) * LEDGER_CHUNK_SIZE, ledger.size));
        if (result != 0) {
            members->archive->save_error = -result;
        }
    }
    contents_close(&ledger);
}

void members_checkpoint(Members *members) {
    for (size_t i = 0; i < members->count; i++) {
        Member *member = members->list[i];
        uint64_t start = clock_monotonic();
        if (member->state == MEMBER_RECORDING && start >= member->checkpoint_due) {
            save_ledger(members, member);
            drop_checkpoint(member);
            member->checkpoint = keep_if_spare(file_open_regular(ledger_path(members, member)));
            flock(member->checkpoint, LOCK_SH | LOCK_NB);
            uint64_t gap =
                MIN((clock_since_1970() - member->started_at) / 2, LONGEST_CHECKPOINT_GAP);
            member->checkpoint_due =
                start + MAX(MAX(gap, SHORTEST_CHECKPOINT_GAP),
                            (clock_monotonic() - start) * CHECKPOINT_COST_ONE_IN);
            return; // one at a time, between events
        }
    }
}

void members_settle(Members *members, Member *member) {
    if (member->state == MEMBER_RECORDING) {
        save_ledger(members, member);
        Record *record = member_look(member);
        record->snapshot.process.ending = ENDING_UNFINISHED;
        record->snapshot.process.status = (uint32_t)member->fatal_signal;
        record->logged_errors = record->snapshot.errors.count;
        archive_add(members->archive, record);
    } else if (member->state != MEMBER_SETTLED) {
        unlink(ledger_path(members, member));
        if (member->report != NULL) {
            archive_add(members->archive, member->report);
            member->report = NULL;
        }
    }
    member->state = MEMBER_SETTLED;
    drop_checkpoint(member);
}

void members_bury(Members *members) {
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        Member *member = members->list[i];
        bool may_be_first = member->pid == members->first_pid || members->first_pid == 0;
        if (!member->has_died ||
            (may_be_first && members->awaits_first_status && member->state == MEMBER_RECORDING)) {
            members->list[kept++] = member;
            continue;
        }
        if (may_be_first && WIFSIGNALED(members->first_status)) {
            member->fatal_signal = WTERMSIG(members->first_status);
        }
        members_settle(members, member);
        file_close(member->watch);
        file_close(member->ledger);
        bytes_free(&member->pieces);
        record_free(member->answer);
        free(member);
    }
    members->count = kept;
}

Record *members_absentee(const Members *members, const RollEntry *expected) {
    pid_t pid = (pid_t)expected->event.pid;
    if (expected->reason[0] == '\0' &&
        archive_has_files_of(members->archive, expected->event.pid, expected->event.time)) {
        return NULL;
    }
    Record *record = record_new();
    Snapshot *snapshot = &record->snapshot;
    const Member *member = members_with_pid(members, pid);
    bool is_first = pid == members->first_pid;
    snapshot->process = (SnapshotProcess){
        .pid = (uint32_t)pid,
        .program = snapshot_save_text(snapshot, expected->program),
        .unmeasured_reason = snapshot_save_text(snapshot, roll_call_absence(expected)),
        .ending = member != NULL && !member->has_died ? ENDING_RUNNING : ENDING_UNFINISHED,
        .is_descendant = !is_first,
        .started_at = expected->event.time};
    snapshot->process.command = snapshot->process.program;
    if (is_first && !members->awaits_first_status) {
        process_set_ending(&snapshot->process, members->first_status);
    }
    return record;
}

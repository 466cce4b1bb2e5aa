#include "cli/collect/replies.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/records/process.h"
#include "cli/records/requests.h"
#include "os/clock.h"
#include "snapshot/figures.h"
#include "snapshot/saved_form.h"

// How long the conclusion waits for a new process to announce itself, or an ending one to report.
#define GRACE (2 * SECOND)
#define STEP (10 * MILLISECOND)

typedef struct {
    Members *members;
    int connection;
    RunEvent question;
} Asker;

static void send_record(const Asker *asker, Record *record) {
    if (record != NULL) {
        archive_apply_rules(asker->members->archive, &record->snapshot);
        Buffer bytes = {.arena = &record->arena};
        snapshot_encode(&record->snapshot, &bytes);
        wire_send(asker->connection, (RunEvent){.kind = EVENT_REPORT}, bytes.bytes, bytes.size);
        record_free(record);
    }
}

static bool is_in_tree(const Asker *asker, pid_t pid) {
    pid_t root = (pid_t)asker->question.pid;
    return root == 0 || pid == root ||
           ((asker->question.detail & ASK_ONE_PROCESS) == 0 && process_descends_from(pid, root));
}

static bool is_alive(const Members *members, const RollEntry *entry) {
    const Member *member = members_with_pid(members, (pid_t)entry->event.pid);
    return member != NULL && !member->has_died;
}

static void send_if_running_unmeasured(const RollEntry *entry, void *context) {
    const Asker *asker = context;
    if (entry->event.kind == EVENT_EXPECTED && is_alive(asker->members, entry) &&
        is_in_tree(asker, (pid_t)entry->event.pid)) {
        send_record(asker, members_absentee(asker->members, entry));
    }
}

static void send_running(const Asker *asker) {
    for (size_t i = 0; i < asker->members->count; i++) {
        Member *member = asker->members->list[i];
        if (member->answer != NULL && member->is_asked) {
            send_record(asker, member->answer);
            member->answer = NULL;
        } else if (member->state == MEMBER_RECORDING && is_in_tree(asker, member->pid)) {
            send_record(asker, member_look(member));
        }
        member->is_asked = false;
    }
    roll_call_each_concern(&asker->members->roll, send_if_running_unmeasured, (void *)asker);
}

// Returns why the member cannot be asked, or NULL.
static const char *request_scan(Member *member) {
    record_free(member->answer);
    member->answer = NULL;
    const char *hindrance = request_send(member->pid, REQUEST_SCAN_FOR_COLLECTOR, 0);
    member->is_asked = hindrance == NULL;
    return hindrance;
}

static const Member *awaited_member(const Members *members) {
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = members->list[i];
        if (member->is_asked && member->answer == NULL && member->state == MEMBER_RECORDING &&
            !member->has_died) {
            return member;
        }
    }
    return NULL;
}

// Returns a complaint if no process answered. Those that did not are then shown as not scanned.
static const char *scan_tree(Switchboard *board, const Asker *asker, Arena *arena) {
    Members *members = asker->members;
    const char *complaint = "the process ended before it answered";
    for (size_t i = members->count; i-- > 0;) {
        Member *member = members->list[i];
        const char *hindrance = member->state == MEMBER_RECORDING && is_in_tree(asker, member->pid)
                                    ? request_scan(member)
                                    : NULL;
        if (hindrance != NULL) {
            complaint = path_format(arena, "process %d %s; a plain snapshot still works",
                                    member->pid, hindrance);
        }
    }
    uint64_t start = clock_monotonic();
    while (awaited_member(members) != NULL && clock_monotonic() - start < asker->question.time) {
        switchboard_pump(board, STEP);
    }
    for (size_t i = 0; i < members->count; i++) {
        if (members->list[i]->is_asked && members->list[i]->answer != NULL) {
            return NULL;
        }
    }
    const Member *silent = awaited_member(members);
    return silent == NULL
               ? complaint
               : path_format(
                     arena,
                     "process %d did not answer within %s; see --timeout, or take a plain snapshot",
                     silent->pid, figure_time(asker->question.time).text);
}

static void send_end(int connection, Reply reply, const char *complaint) {
    wire_send(connection, (RunEvent){.kind = EVENT_DONE, .detail = (uint16_t)reply},
              complaint != NULL ? complaint : "", complaint != NULL ? strlen(complaint) : 0);
}

// Whoever asks about the whole run goes on to read its folder.
void reply_with_look(Switchboard *board, int connection, RunEvent question) {
    Arena arena = {};
    Asker asker = {&board->members, connection, question};
    const char *complaint =
        (question.detail & ASK_SCAN) != 0 ? scan_tree(board, &asker, &arena) : NULL;
    while (question.pid == 0 && archive_work(board->members.archive)) {
    }
    send_running(&asker);
    send_end(connection, complaint != NULL ? REPLY_REFUSED : REPLY_GIVEN, complaint);
    arena_release(&arena);
}

static void archive_if_dead(const RollEntry *entry, void *context) {
    Members *members = context;
    if (entry->event.kind == EVENT_EXPECTED && !is_alive(members, entry)) {
        Record *record = members_absentee(members, entry);
        if (record != NULL) {
            archive_add(members->archive, record);
        }
        ((RollEntry *)entry)->event.kind = EVENT_CALLED_OFF; // it has been dealt with
    }
}

void archive_absentees(Members *members) {
    roll_call_each_concern(&members->roll, archive_if_dead, members);
}

typedef struct {
    const Members *members;
    bool is_awaited;
} Waiting;

static void note_if_starting(const RollEntry *entry, void *context) {
    Waiting *waiting = context;
    waiting->is_awaited |= entry->event.kind == EVENT_EXPECTED && entry->reason[0] == '\0' &&
                           is_alive(waiting->members, entry);
}

// Only with `exitcode` does it matter enough that a process is about to end.
static bool is_worth_waiting(const Switchboard *board) {
    const Members *members = &board->members;
    Waiting waiting = {members, switchboard_expects_child(board) || members->has_newly_dead};
    bool has_gate = members->archive->options->exitcode != 0 && members->first_status == 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = members->list[i];
        waiting.is_awaited |=
            has_gate ? member->state != MEMBER_SETTLED : member_is_starting(member);
    }
    if (!waiting.is_awaited && members->count != 0) {
        roll_call_each_concern(&members->roll, note_if_starting, &waiting);
    }
    return waiting.is_awaited;
}

void reply_with_conclusion(Switchboard *board, int connection, int status) {
    Members *members = &board->members;
    Archive *archive = members->archive;
    members->first_status = status;
    members->awaits_first_status = false;
    uint64_t start = clock_monotonic();
    switchboard_pump(board, 0);
    while (is_worth_waiting(board) && clock_monotonic() - start < GRACE) {
        switchboard_pump(board, STEP);
    }
    for (size_t i = 0; i < members->count; i++) {
        if (members->list[i]->state == MEMBER_IN_EXEC) {
            members_settle(members, members->list[i]);
        }
    }
    archive_absentees(members);
    while (archive_work(archive)) {
    }
    send_running(&(Asker){.members = members, .connection = connection});
    archive->keeps_spares = false;
    for (Spare *spare; (spare = archive->spares) != NULL; free(spare)) {
        archive->spares = spare->next;
        if (access(spare->path, R_OK) != 0) {
            wire_send(connection, (RunEvent){.kind = EVENT_REPORT}, spare->bytes, spare->size);
        }
    }
    send_end(connection, REPLY_GIVEN,
             archive->save_error != 0 ? strerror(archive->save_error) : NULL);
}

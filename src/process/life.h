// The host's life, as one state machine. Each change of state is made by life_move.
//
//     COLD -> STARTING -> RUNNING -> ENDED
//                 |        |   ^
//                 v        v   |  the exec fails
//              FAILED     IN_EXEC
//
// A fork leaves the parent's state alone, since its other threads run on. The child begins RUNNING,
// whatever the parent was doing.
#pragma once

typedef enum {
    LIFE_COLD,
    LIFE_STARTING,
    LIFE_FAILED, // there was no memory to start with
    LIFE_RUNNING,
    LIFE_IN_EXEC, // it has made its last report, which is withdrawn if the exec fails
    LIFE_ENDED,   // it has made its last report
} LifeState;

// False, with nothing changed, if the state is not `from`.
bool life_move(LifeState from, LifeState to);

// Start-up has two steps. This one is made by whichever call arrives first, which may be long
// before libc is initialised, and must not allocate. False if there was no memory for it.
bool life_start(void);
bool life_has_started(void);

// A call that arrives meanwhile must not wait for the start, which may be what it interrupted.
bool life_is_starting(void);

// The second step, for the library's constructor.
void life_finish_starting(void);

// In a fork child, with no lock of the allocator held. An heir takes its parent's place.
// `connection` is from announce_expect_child.
void life_begin_child(bool is_heir, int connection);

// In a child that copied the allocator while it was busy, and so can neither use it nor report.
void life_begin_untracked_child(int connection);

// Call before this process starts another, or another program.
void life_expect_others(void);

// Runtimes that hand out small objects from pools of their own, in which no leak can be seen. In
// debug mode each is made to use malloc. The environment is never changed, so neither the program
// nor its children see a switch: Puddle stands in for a call that the runtime makes as it starts.
#pragma once

#include <link.h>

#include "process/bindings.h"

typedef struct {
    const char *pools;   // as a note names them
    const char *setting; // the runtime's own switch, as NAME=VALUE
    // Given every module before any of its code has used a pool, and ignores those of others.
    void (*meet)(const struct link_map *map, Relocation relocation);

    bool was_said_open;
    bool was_said_opaque;
} Runtime;

// Each is defined in a file of its own: runtime_NAME.c.
extern INTERNAL Runtime glib_runtime, cpython_runtime, php_runtime;

void runtimes_meet(const struct link_map *map, Relocation relocation);

// False if the mode or the options say to leave pools as they are.
bool runtimes_may_switch(void);

// The first call of each adds a note to the reports. An opaque pool makes every scan partial.
// `cause` is a clause, which the mode or the options replace if they rule switching out.
void runtime_note_open(Runtime *runtime);
void runtime_note_opaque(Runtime *runtime, const char *cause);

// The runtime's module, if `name` is that variable and the runtime asks for itself; NULL if it only
// passes on a program's question. Its own copy of the name lies in the module with `telltale`.
const struct link_map *runtime_that_asks(const char *name, const char *variable,
                                         const char *telltale);

// Changes which definition the loader binds a name to, by editing the symbol tables and resolved
// addresses of loaded modules. No code is patched. Where the system refuses to make a table
// writable, that table stays as it was.
#pragma once

#include <link.h>
#include <stddef.h>

#include "base/compiler.h"

typedef struct {
    const char *name;
    void *substitute; // NULL for the function of that name that Puddle exports
    void **original;  // if set, receives the function that was replaced
} Redirection;

typedef struct {
    const Redirection *rows;
    size_t count;
} Redirections;

// From now on the loader and dlsym find the substitutes in place of the module's functions.
void bindings_redirect(const struct link_map *definer, Redirections redirections);

// Makes the references that the loader has already bound to the module follow its symbol table.
void bindings_rebind(const struct link_map *definer);

// From now on the loader passes over Puddle's definitions of these names.
void bindings_withdraw(Redirections names);

// Whether the loader has bound a module's references, or has only mapped it so far.
typedef enum { RELOCATION_DONE, RELOCATION_TO_COME } Relocation;

// From now on this one module calls `substitute` in place of a function that it imports.
void bindings_divert(const struct link_map *user, Relocation relocation, const char *name,
                     void *substitute);

// Binds Puddle's own calls straight to libc's functions, past any that replace them. It calls no
// such function itself, and is only for while the loader is relocating Puddle.
void bindings_tie_puddle_to(const struct link_map *libc);

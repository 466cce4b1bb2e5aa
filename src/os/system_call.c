#include "os/system_call.h"

#include "os/arch.h"
#include "os/residue.h"
#include "os/sandbox.h"

long system_call_with(long number, const long arguments[6]) {
    residue_note_depth();
    if (!sandbox_allows(number, arguments)) {
        return -EPERM;
    }
    return arch_system_call(number, arguments);
}

bool system_call_allowed(long number) {
    return sandbox_allows(number, (const long[6]){0});
}

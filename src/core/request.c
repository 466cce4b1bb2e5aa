#include "core/request.h"

#include "options/active.h"

CallTraits call_traits[CALL_KINDS];

void call_traits_start(void) {
    for (Call call = 0; call < CALL_KINDS; call++) {
        // With the fill off, zeros still cover old pointers, which would hide leaks.
        Pattern fill = active_options.fill_new && call != CALL_CALLOC ? PATTERN_NEW : 0;
        // A plain free may release an aligned block, but a plain delete may not.
        Record ignored = RECORD_TALLY | RECORD_SLACK | RECORD_RESERVED |
                         (family_of(call) == SLOT_FROM_MALLOC ? RECORD_ALIGNMENT : 0);
        call_traits[call] =
            (CallTraits){CHUNK_OF(fill), record_of_state(family_of(call)), ~ignored};
    }
}

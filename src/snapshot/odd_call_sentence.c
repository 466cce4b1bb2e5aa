#include "snapshot/odd_call_sentence.h"

#include <inttypes.h>

#include "snapshot/vocabulary_names.h"

const char *oddity_name(Oddity oddity) {
    static const char *const names[ODDITIES] = {"absurd-size", "overflowing-count", "bad-alignment",
                                                "uneven-size", "realloc-to-zero",   "chosen",
                                                "heap-limit"};
    return names[oddity];
}

void odd_call_sentence_append(Buffer *out, const Snapshot *snapshot, const OddCallRow *call) {
    buffer_format(out, "%s was asked for ", call_name(snapshot->sites.rows[call->site].call));
    if (call->oddity == ODD_OVERFLOWING_COUNT) {
        buffer_format(out, "%" PRIu64 " items of ", call->other);
    }
    buffer_format(out, "%" PRIu64 " bytes", call->size);
    if (call->oddity == ODD_ABSURD_SIZE && (int64_t)call->size < 0) {
        buffer_format(out, ", which is %" PRId64 " as a signed number", (int64_t)call->size);
    } else if (call->oddity == ODD_BAD_ALIGNMENT) {
        buffer_format(out, " at an alignment of %" PRIu64 ", which it does not define",
                      call->other);
    } else if (call->oddity == ODD_UNEVEN_SIZE) {
        buffer_format(out, ", which is no multiple of the alignment of %" PRIu64, call->other);
    } else if (call->oddity == ODD_REALLOC_TO_ZERO) {
        buffer_append_text(out, ", which frees the block here but is undefined in C23");
    } else if (call->oddity == ODD_CHOSEN_TO_FAIL) {
        buffer_append_text(out, ", and the option fail chose it");
    } else if (call->oddity == ODD_OVER_HEAP_LIMIT) {
        buffer_format(out, ", which would have passed the heap_limit of %" PRIu64 " bytes",
                      call->other);
    }
}

size_t odd_calls_count_failures(const Snapshot *snapshot) {
    size_t count = 0;
    for (size_t i = 0; i < snapshot->odd_calls.count; i++) {
        count += oddity_is_failure(snapshot->odd_calls.rows[i].oddity);
    }
    return count;
}

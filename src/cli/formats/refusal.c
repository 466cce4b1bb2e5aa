#include "cli/formats/formats.h"

const char *format_refusal(Format *format, const FormatInput *input) {
    if (format == format_json || format == format_html) {
        return NULL;
    }
    if (format == format_sarif || format == format_valgrind_xml) { // they say what gave no verdict
        return input->snapshot->process.mode == MODE_FAST ? "mode=fast looks for no leaks" : NULL;
    }
    if (format == format_massif) {
        return input->before != NULL ? "the format has no way to show a difference"
                                     : measure_missing_reason(input->snapshot, MEASURE_LIVE);
    }
    const char *reason = measure_missing_reason(input->snapshot, input->measure);
    if (reason == NULL && input->before != NULL) {
        return measure_missing_reason(input->before, input->measure);
    }
    return reason;
}

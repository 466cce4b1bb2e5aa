#include "scan/reading.h"

#include <sys/param.h>

#include "base/numbers.h"

typedef struct {
    void (*visit)(Range part, void *context);
    void *context;
} Visitor;

// Protection keys and the end of a file do not show in the list of mappings.
static void visit_if_probe_succeeds(Range run, void *context) {
    const Visitor *visitor = context;
    while (run.start < run.end) {
        if (pages_readable(round_down(run.start, sizeof(uintptr_t)))) {
            visitor->visit(run, visitor->context);
            return;
        }
        run.start = round_up(run.start + 1, page_size());
    }
}

void reading_each_part(const AddressSpace *space, Range range,
                       void (*visit)(Range part, void *context), void *context) {
    const Mapping *past = space->list + space->count;
    for (const Mapping *mapping = address_space_after(space, range.start);
         mapping != NULL && mapping != past && mapping->range.start < range.end; mapping++) {
        Range part = {MAX(range.start, mapping->range.start), MIN(range.end, mapping->range.end)};
        if (mapping->readable && !mapping->device) {
            address_space_each_filled(space, mapping, part, visit_if_probe_succeeds,
                                      &(Visitor){visit, context});
        }
    }
}

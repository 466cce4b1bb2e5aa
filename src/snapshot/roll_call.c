#include "snapshot/roll_call.h"

#include <string.h>

#include "base/sort.h"

bool roll_call_add(RollCall *roll, const RunEvent *event, const char *payload) {
    size_t name_size = strnlen(payload, event->size) + 1;
    if (event->kind < EVENT_EXPECTED || event->kind > EVENT_ENDED || name_size >= event->size ||
        payload[event->size - 1] != '\0') {
        return false;
    }
    char *texts = arena_take(roll->arena, event->size, 1);
    RollEntry *entries =
        arena_grow(roll->arena, roll->entries, &roll->capacity, roll->count + 1, sizeof *entries);
    if (entries != NULL) {
        roll->entries = entries;
    }
    if (texts == NULL || entries == NULL) {
        return false;
    }
    memcpy(texts, payload, event->size);
    entries[roll->count++] = (RollEntry){*event, texts, texts + name_size};
    return true;
}

bool roll_call_add_all(RollCall *roll, const char *bytes, size_t size) {
    for (RunEvent event; size >= sizeof event;) {
        memcpy(&event, bytes, sizeof event);
        size_t whole = sizeof event + event.size;
        if (whole > size || !roll_call_add(roll, &event, bytes + sizeof event)) {
            return false;
        }
        bytes += whole;
        size -= whole;
    }
    return size == 0;
}

typedef struct {
    const RollCall *roll;
    void (*visit)(const RollEntry *entry, void *context);
    void *context;
    const RollEntry **expected; // of one pid, and not yet answered; the latest is last
    size_t expected_count;
} Reading;

// `first` and `last` are the events that open and close the story of one image or expectation.
static void read_story(Reading *reading, const RollEntry *first, const RollEntry *last) {
    if (first->event.kind == EVENT_BEGAN && reading->expected_count != 0) {
        reading->expected_count--;
    }
    EventKind kind = last->event.kind;
    if (kind == EVENT_CALLED_OFF ||
        last->event.detail == (kind == EVENT_ENDED ? ENDED_WELL : EVENT_IS_LEFT_OUT)) {
        return;
    }
    if (kind == EVENT_EXPECTED && last->reason[0] == '\0') {
        reading->expected[reading->expected_count++] = last;
    } else {
        reading->visit(last, reading->context);
    }
}

// `order` lists the entries of one pid.
static void read_pid(Reading *reading, Ranked *order, size_t count) {
    const RollEntry *entries = reading->roll->entries;
    for (size_t i = 0; i < count; i++) {
        order[i].key = entries[order[i].value].event.time;
    }
    sort_ascending(order, count);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && order[last + 1].key == order[first].key) {
            last++;
        }
        read_story(reading, &entries[order[first].value], &entries[order[last].value]);
    }
    for (size_t i = 0; i < reading->expected_count; i++) {
        reading->visit(reading->expected[i], reading->context);
    }
    reading->expected_count = 0;
}

bool roll_call_each_concern(const RollCall *roll,
                            void (*visit)(const RollEntry *entry, void *context), void *context) {
    Arena scratch = {};
    Ranked *order = arena_take(&scratch, roll->count, sizeof *order);
    Reading reading = {
        roll, visit, context,
        .expected = (const RollEntry **)arena_take(&scratch, roll->count, sizeof(RollEntry *))};
    size_t count = scratch.exhausted ? 0 : roll->count;
    for (size_t i = 0; i < count; i++) {
        order[i] = (Ranked){roll->entries[i].event.pid, i};
    }
    sort_ascending(order, count);
    for (size_t first = 0, past = 0; first < count; first = past) {
        while (past < count && order[past].key == order[first].key) {
            past++;
        }
        read_pid(&reading, order + first, past - first);
    }
    arena_release(&scratch);
    return count == roll->count;
}

const char *roll_call_absence(const RollEntry *expected) {
    return expected->reason[0] != '\0'
               ? expected->reason
               : "it never reported to this run: it could not load or reach Puddle, was given "
                 "another log, or died as it started";
}

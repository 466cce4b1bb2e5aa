// LeakSanitizer's interface, which many programs already call where they find it.
#include "core/core.h"
#include "core/marks.h"
#include "interpose.h"
#include "lifetime.h"
#include "process/checks.h"
#include "process/ending.h"
#include "reporting/active_rules.h"
#include "reporting/complaints.h"
#include "scan/root_regions.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

// The program may define these.
EXPORT __attribute__((weak)) int __lsan_is_turned_off(void);
EXPORT __attribute__((weak)) const char *__lsan_default_suppressions(void);

static bool is_turned_off(void) {
    return __lsan_is_turned_off != NULL && __lsan_is_turned_off() != 0;
}

void sanitizer_hooks_start(void) {
    const char *rules = __lsan_default_suppressions != NULL ? __lsan_default_suppressions() : NULL;
    if (rules != NULL) {
        active_rules_add("__lsan_default_suppressions", rules, complaints_add);
        complaints_deliver();
    }
}

void sanitizer_hooks_before_exit(void) {
    if (is_turned_off()) {
        ending_skip_leak_scan("the program's __lsan_is_turned_off asked for none", false);
    }
}

EXPORTED(void __lsan_disable(void)) {
    marks_begin_ignoring();
}

EXPORTED(void __lsan_enable(void)) {
    marks_end_ignoring();
}

EXPORTED(void __lsan_ignore_object(const void *pointer)) {
    core_ignore(pointer);
}

EXPORTED(void __lsan_register_root_region(const void *start, size_t size)) {
    root_regions_add((Range){(uintptr_t)start, (uintptr_t)start + size});
}

EXPORTED(void __lsan_unregister_root_region(const void *start, size_t size)) {
    root_regions_remove((Range){(uintptr_t)start, (uintptr_t)start + size});
}

EXPORTED(int __lsan_do_recoverable_leak_check(void)) {
    return !is_turned_off() && checks_leaks(LOG_IF_LOST) > 0;
}

// Programs call this before a shutdown that they know to be untidy. LeakSanitizer would end the
// process on a leak, but Puddle lets it run on.
EXPORTED(void __lsan_do_leak_check(void)) {
    static bool is_done;
    bool is_due = !is_turned_off() && !__atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED);
    long lost = is_due ? checks_leaks(LOG_ALWAYS) : -1;
    if (lost >= 0) {
        ending_skip_leak_scan("the program had it earlier, by __lsan_do_leak_check", lost != 0);
    }
}

// NOLINTEND(bugprone-reserved-identifier)

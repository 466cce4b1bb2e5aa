#include "core/errors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/record_extension.h"
#include "core/stacks.h"
#include "ledger/sites.h"
#include "os/arch.h"
#include "os/process.h"
#include "trace/module.h"

#define REMEMBERED_PUDDLES 256
#define DIGIT_LIMIT 20   // of a 64-bit number
#define DETAIL_LIMIT 128 // bytes, with two such numbers

// An address this close above the stack pointer, or below the main stack's base, is called a
// stack's.
#define STACK_REACH (8 * MIB)

typedef struct {
    uintptr_t slots;
    uint32_t stride;
    uint32_t count;
} FormerPuddle;

static FormerPuddle former[REMEMBERED_PUDDLES];
static size_t former_count;
static bool allows_mismatches;

static void report_for_current_thread(const Finding *finding, void *context) {
    (void)context;
    errors_report(current_thread != NULL ? current_thread : shared_thread, finding);
}

const Inspection errors_inspection = {.visit = report_for_current_thread, .repairs = true};

void errors_report(Thread *thread, const Finding *finding) {
    ErrorRow row = finding->row;
    if (row.found_at == 0 && thread == current_thread) {
        row.found_at = stacks_site_here(thread);
    }
    row.detail = ledger_text(finding->detail != NULL ? finding->detail : "");
    row.data = ledger_text(finding->data);
    row.thread = (uint32_t)process_thread_id();
    row.time = ledger_read_clock();
    if (host_record_error(&row) && active_options.on_error == ON_ERROR_ABORT && !row.at_guard) {
        thread_leave(thread);
        abort();
    }
}

void errors_report_misuse(Thread *thread, const char *detail) {
    errors_report(thread, &(Finding){.row = {.kind = ERROR_API_MISUSE, .block_size = UNMEASURED},
                                     .detail = detail});
}

void errors_report_api_misuse(const char *detail) {
    Thread *thread = thread_enter(CALL_API);
    if (thread != NULL) {
        errors_report_misuse(thread, detail);
        thread_leave(thread);
    }
    errno = EINVAL;
}

void errors_remember_puddle(const Puddle *puddle) {
    FormerPuddle *entry = &former[ATOMIC_ADD(former_count, 1) % REMEMBERED_PUDDLES];
    STORE_RELAXED(entry->slots, (uintptr_t)puddle->slots);
    STORE_RELAXED(entry->stride, puddle->stride);
    STORE_RELAXED(entry->count, (uint32_t)puddle_used_count(puddle));
}

static bool was_a_block(uintptr_t address) {
    for (const FormerPuddle *entry = former; entry < former + REMEMBERED_PUDDLES; entry++) {
        size_t offset = address - LOAD_RELAXED(entry->slots);
        size_t stride = MAX(LOAD_RELAXED(entry->stride), 1);
        if (offset < stride * LOAD_RELAXED(entry->count) && offset % stride == 0) {
            return true;
        }
    }
    return false;
}

static const char *describe_address(uintptr_t address) {
    Module module;
    if ((Pattern)address == PATTERN_FREED && address >> 32 == PATTERN_FREED) {
        return "it was read from freed memory";
    }
    if ((Pattern)address == PATTERN_NEW && address >> 32 == PATTERN_NEW) {
        return "it was read from memory that was never initialised";
    }
    if (module_containing(address, &module)) {
        return "an address in a module's code or static data";
    }
    if (hash_find(address, NULL) != NULL) {
        return "an address in the heap";
    }
    uintptr_t here = (uintptr_t)&module;
    uintptr_t top = here < process_stack_base() && process_stack_base() - here < STACK_REACH
                        ? process_stack_base()
                        : arch_thread_pointer();
    return here <= address && address < top && top - here < STACK_REACH ? "a stack address" : NULL;
}

bool errors_can_explain(const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    return address < page_size() || hash_find(address, NULL) != NULL ||
           describe_address(address) != NULL || was_a_block(address);
}

void errors_report_bad_pointer(Thread *thread, const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    Finding finding = {
        .row = {.kind = ERROR_INVALID_FREE, .address = address, .block_size = UNMEASURED}};
    Block block;
    Record record = block_containing(address, NULL, &block) ? block_record(block) : 0;
    if (record_state(record) != SLOT_FRESH && block.start == pointer) {
        finding = finding_about(ERROR_DOUBLE_FREE, block, record);
    } else if (record_state(record) >= SLOT_FREED) {
        finding = finding_about(ERROR_INVALID_FREE, block, record);
        finding.row.offset = (const char *)pointer - block.start;
    } else if (was_a_block(address)) {
        finding.row.kind = ERROR_DOUBLE_FREE;
    } else {
        finding.detail = describe_address(address);
    }
    thread->counts->other_lookups++;
    errors_report(thread, &finding);
}

// A library may have a private operator new that calls malloc, or delete that calls free, and trade
// blocks with code that uses Puddle's.
static bool may_be_private_operator(uint32_t c_site, uint32_t cpp_site) {
    uint32_t module = stacks_calling_module(c_site);
    return !stacks_module_exports_its_operators(module) &&
           module != stacks_calling_module(cpp_site);
}

SLOW_PATH static void report_wrong_family(Thread *thread, SizedBlock block) {
    Finding finding = finding_about(ERROR_MISMATCHED_FREE, block.at, block.record);
    uint32_t allocated_at = finding.row.allocated_at;
    uint32_t found_at = finding.row.found_at = stacks_site_here(thread);
    bool is_excused = (record_state(block.record) == SLOT_FROM_MALLOC &&
                       may_be_private_operator(allocated_at, found_at)) ||
                      (family_of(thread->call) == SLOT_FROM_MALLOC &&
                       may_be_private_operator(found_at, allocated_at));
    if (!is_excused) {
        errors_report(thread, &finding);
    }
}

// Returns the end of the text.
static char *append_number(char *end, const char *before, uint64_t number) {
    end = stpcpy(end, before);
    char digits[DIGIT_LIMIT + 1] = {};
    char *first = digits + DIGIT_LIMIT;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    return stpcpy(end, first);
}

static char *append_alignment(char *end, const char *before, size_t alignment) {
    end = stpcpy(end, before);
    return alignment != 0 ? append_number(end, "an alignment of ", alignment)
                          : stpcpy(end, "no alignment");
}

SLOW_PATH static void report_wrong_claim(Thread *thread, const Claim *claim, SizedBlock block,
                                         bool is_size, size_t alignment) {
    char detail[DETAIL_LIMIT];
    if (is_size) {
        append_number(detail, "the call gave its size as ", claim->size);
    } else {
        char *end = append_alignment(detail, "the call gave ", claim->alignment);
        append_alignment(end, ", but the block was allocated with ", alignment);
    }
    Finding finding = finding_about(ERROR_MISMATCHED_FREE, block.at, block.record);
    finding.detail = detail;
    errors_report(thread, &finding);
}

void errors_check_claim(Thread *thread, const Claim *claim, SizedBlock block) {
    bool is_c = family_of(claim->call) == SLOT_FROM_MALLOC;
    if (record_state(block.record) != family_of(claim->call)) {
        if (!LOAD_RELAXED(allows_mismatches)) {
            report_wrong_family(thread, block);
        }
        return;
    }
    const RecordExtension *extension = extension_of(block.record);
    Record alignment =
        (extension != NULL ? record_of_extra(extension->serial) : block.record) & RECORD_ALIGNMENT;
    bool has_wrong_size = claim->size != ANY_SIZE && claim->size != block.size;
    // C's free and free_sized take a block of any alignment.
    bool has_wrong_alignment =
        alignment != record_of_alignment(claim->alignment) && (!is_c || claim->alignment != 0);
    if ((has_wrong_size || has_wrong_alignment) && (is_c || !LOAD_RELAXED(allows_mismatches))) {
        report_wrong_claim(thread, claim, block, has_wrong_size, record_alignment(alignment));
    }
}

void errors_allow_mismatches(void) {
    STORE_RELAXED(allows_mismatches, true);
}

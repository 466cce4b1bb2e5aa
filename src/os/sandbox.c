#include "os/sandbox.h"

#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/compiler.h"
#include "os/arch.h"

// Equal filters share one copy. The kernel allows a thread this many instructions in all.
#define INSTRUCTION_LIMIT 32768
#define FILTER_LIMIT 62

// A set of filters has a bit for each copy, and these two.
#define UNCOPIED (1ULL << FILTER_LIMIT) // there was no room for it
#define STRICT (UNCOPIED << 1)

typedef struct {
    const struct sock_filter *steps;
    size_t length;
} Filter;

static struct sock_filter instructions[INSTRUCTION_LIMIT];
static size_t instruction_count;
static Filter filters[FILTER_LIMIT];
static size_t filter_count;
static uint64_t installed; // on any thread
static uint64_t spread;    // to every thread
static bool inherited;
static THREAD_LOCAL Exemptions exemptions_of_thread;
static THREAD_LOCAL bool avoids_supervisors;

void sandbox_detect_inherited(void) {
    inherited = arch_system_call(SYS_prctl, (const long[6]){PR_GET_SECCOMP}) == SECCOMP_MODE_FILTER;
    exemptions_of_thread = ~installed;
}

bool sandbox_is_inherited(void) {
    return inherited;
}

// Returns the bit of the filter's copy.
static uint64_t copy_filter(const struct sock_fprog *filter) {
    size_t size = filter->len * sizeof *filter->filter;
    for (uint64_t rest = LOAD_ACQUIRE(installed) & (UNCOPIED - 1); rest != 0; rest &= rest - 1) {
        const Filter *known = &filters[__builtin_ctzll(rest)];
        if (known->length == filter->len && memcmp(known->steps, filter->filter, size) == 0) {
            return rest & -rest;
        }
    }
    size_t end = ATOMIC_ADD(instruction_count, filter->len);
    size_t index = ATOMIC_ADD(filter_count, 1) - 1;
    if (end > INSTRUCTION_LIMIT || index >= FILTER_LIMIT) {
        return UNCOPIED;
    }
    filters[index] =
        (Filter){memcpy(&instructions[end - filter->len], filter->filter, size), filter->len};
    return 1ULL << index;
}

static void bind_thread(uint64_t filter) {
    exemptions_of_thread &= ~filter;
    __atomic_or_fetch(&installed, filter, __ATOMIC_RELEASE);
}

void sandbox_add_filter(const struct sock_fprog *filter) {
    bind_thread(copy_filter(filter));
}

void sandbox_enter_strict(void) {
    bind_thread(STRICT);
}

static uint64_t filters_of_thread(void) {
    return (LOAD_ACQUIRE(installed) & ~exemptions_of_thread) | LOAD_ACQUIRE(spread);
}

void sandbox_spread(void) {
    __atomic_or_fetch(&spread, filters_of_thread() & ~STRICT, __ATOMIC_RELEASE);
}

Exemptions sandbox_exemptions(void) {
    return exemptions_of_thread;
}

void sandbox_inherit(Exemptions exemptions) {
    exemptions_of_thread = exemptions;
}

void sandbox_avoid_supervisors(bool avoids) {
    avoids_supervisors = avoids;
}

bool sandbox_is_active(void) {
    return filters_of_thread() != 0;
}

static uint32_t calculate(unsigned operation, uint32_t left, uint32_t right) {
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right == 0 ? 0 : left / right;
    case BPF_AND:
        return left & right;
    case BPF_OR:
        return left | right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << (right & 31);
    case BPF_RSH:
        return left >> (right & 31);
    default:
        return -left;
    }
}

static uint32_t jump_distance(const struct sock_filter *jump, uint32_t left, uint32_t right) {
    switch (BPF_OP(jump->code)) {
    case BPF_JA:
        return jump->k;
    case BPF_JEQ:
        return left == right ? jump->jt : jump->jf;
    case BPF_JGT:
        return left > right ? jump->jt : jump->jf;
    case BPF_JGE:
        return left >= right ? jump->jt : jump->jf;
    default:
        return (left & right) != 0 ? jump->jt : jump->jf;
    }
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *call,
                     const uint32_t *memory) {
    uint32_t word = step->k;
    if (BPF_MODE(step->code) == BPF_ABS) {
        memcpy(&word, (const char *)call + step->k, sizeof word);
    } else if (BPF_MODE(step->code) == BPF_MEM) {
        word = memory[step->k];
    } else if (BPF_MODE(step->code) == BPF_LEN) {
        word = sizeof *call;
    }
    return word;
}

// The kernel has checked the program, so its offsets and jumps are in range and it ends.
static uint32_t run_filter(const struct sock_filter *step, const struct seccomp_data *call) {
    uint32_t accumulator = 0;
    uint32_t index = 0;
    uint32_t memory[BPF_MEMWORDS] = {0};
    for (;; step++) {
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? index : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            accumulator = load(step, call, memory);
            break;
        case BPF_LDX:
            index = load(step, call, memory);
            break;
        case BPF_ST:
            memory[step->k] = accumulator;
            break;
        case BPF_STX:
            memory[step->k] = index;
            break;
        case BPF_ALU:
            accumulator = calculate(BPF_OP(step->code), accumulator, operand);
            break;
        case BPF_JMP:
            step += jump_distance(step, accumulator, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step->code) == BPF_A ? accumulator : step->k;
        default:
            if (BPF_MISCOP(step->code) == BPF_TAX) {
                index = accumulator;
            } else {
                accumulator = index;
            }
        }
    }
}

// The calls of glibc's malloc, which a filter must let through if its program allocates at all.
static bool is_needed_by_malloc(long number) {
    return number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
           number == SYS_madvise || number == SYS_mprotect || number == SYS_futex;
}

static bool is_allowed_by(uint32_t action, long number) {
    if (action == SECCOMP_RET_USER_NOTIF) {
        return is_needed_by_malloc(number) && !avoids_supervisors;
    }
    // Without a tracer, the call fails with ENOSYS.
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_TRACE;
}

static bool set_allows(uint64_t set, long number, const long arguments[6]) {
    if ((set & STRICT) != 0) {
        return number == SYS_read || number == SYS_write || number == SYS_exit;
    }
    if ((set & UNCOPIED) != 0 && !is_needed_by_malloc(number) && number != SYS_write) {
        return false;
    }
    struct seccomp_data call = {.nr = (int)number, .arch = AUDIT_ARCH_NATIVE};
    memcpy(call.args, arguments, sizeof call.args);
    for (uint64_t rest = set & (UNCOPIED - 1); rest != 0; rest &= rest - 1) {
        uint32_t verdict = run_filter(filters[__builtin_ctzll(rest)].steps, &call);
        if (!is_allowed_by(verdict & SECCOMP_RET_ACTION_FULL, number)) {
            return false;
        }
    }
    return true;
}

bool sandbox_allows(long number, const long arguments[6]) {
    if (inherited && number == SYS_mincore) {
        return false; // systemd's @system-service set leaves it out
    }
    uint64_t set = filters_of_thread();
    return set == 0 || set_allows(set, number, arguments);
}

bool sandbox_allows_every_thread(long number) {
    return set_allows(LOAD_ACQUIRE(installed), number, (const long[6]){0});
}

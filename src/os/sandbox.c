#include "os/sandbox.h"

#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/compiler.h"
#include "os/arch.h"

// The kernel refuses more instructions than this over all of a process's filters.
#define INSTRUCTION_LIMIT 32768
#define FILTER_LIMIT 256

static struct sock_filter instructions[INSTRUCTION_LIMIT];
static unsigned instruction_count;
static const struct sock_filter *filters[FILTER_LIMIT];
static unsigned filter_count;
static bool strict;
static bool inherited;

void sandbox_detect_inherited(void) {
    inherited = arch_system_call(SYS_prctl, (const long[6]){PR_GET_SECCOMP}) == SECCOMP_MODE_FILTER;
}

bool sandbox_is_inherited(void) {
    return inherited;
}

void sandbox_add_filter(const struct sock_fprog *filter) {
    unsigned end = ATOMIC_ADD(instruction_count, filter->len);
    if (end > INSTRUCTION_LIMIT || filter_count == FILTER_LIMIT) {
        sandbox_enter_strict();
        return;
    }
    struct sock_filter *copy = &instructions[end - filter->len];
    memcpy(copy, filter->filter, filter->len * sizeof *copy);
    STORE_RELEASE(filters[ATOMIC_ADD(filter_count, 1) - 1], copy);
}

void sandbox_enter_strict(void) {
    STORE_RELAXED(strict, true);
}

bool sandbox_is_active(void) {
    return LOAD_RELAXED(strict) || LOAD_RELAXED(filter_count) != 0;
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

bool sandbox_allows(long number, const long arguments[6]) {
    if (inherited && number == SYS_mincore) {
        return false; // systemd's @system-service set leaves it out
    }
    if (!sandbox_is_active()) {
        return true;
    }
    if (LOAD_RELAXED(strict)) {
        return number == SYS_read || number == SYS_write || number == SYS_exit;
    }
    struct seccomp_data call = {.nr = (int)number, .arch = AUDIT_ARCH_NATIVE};
    memcpy(call.args, arguments, sizeof call.args);
    for (unsigned i = 0; i < FILTER_LIMIT && LOAD_ACQUIRE(filters[i]) != NULL; i++) {
        uint32_t action = run_filter(filters[i], &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) {
            return false;
        }
    }
    return true;
}

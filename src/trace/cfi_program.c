#include "trace/cfi_program.h"

#include "os/residue.h"

// Compilers nest remember_state one deep, and rows are large for a small stack.
#define REMEMBER_LIMIT 3

enum {
    // These three keep an operand in their low six bits.
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xC0,
    CFA_OPERAND_MASK = 0x3F,

    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_IN_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0A,
    CFA_RESTORE_STATE = 0x0B,
    CFA_DEF_CFA = 0x0C,
    CFA_DEF_CFA_REGISTER = 0x0D,
    CFA_DEF_CFA_OFFSET = 0x0E,
    CFA_DEF_CFA_EXPRESSION = 0x0F,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2D,
    CFA_GNU_ARGS_SIZE = 0x2E,

    OP_DEREF = 0x06,
    OP_BREG0 = 0x70,
};

typedef struct {
    const CfiProgram *program;
    Reader code;
    uintptr_t location;
    CfiRow *row;
    CfiRow initial;
    CfiRow remembered[REMEMBER_LIMIT];
    size_t remembered_count;
} Machine;

static uint64_t operand(Machine *machine) {
    return reader_leb128(&machine->code, false);
}

static uint64_t data_operand(Machine *machine, bool is_signed) {
    return reader_leb128(&machine->code, is_signed) * machine->program->data_factor;
}

static void advance(Machine *machine, uint64_t steps) {
    machine->location += steps * machine->program->code_factor;
}

static bool fits(uint64_t offset) {
    return (int64_t)offset == (int32_t)offset;
}

static void set_saved(Machine *machine, uint64_t number, SavedKind kind, uint64_t offset) {
    if (number < REGISTER_COUNT) {
        machine->row->saved[number] = (uint8_t)(fits(offset) ? kind : SAVED_UNSUPPORTED);
        machine->row->saved_offset[number] = (int32_t)offset;
    }
}

static void restore(Machine *machine, uint64_t number) {
    if (number < REGISTER_COUNT) {
        set_saved(machine, number, machine->initial.saved[number],
                  (uint64_t)machine->initial.saved_offset[number]);
    }
}

static void set_cfa(Machine *machine, CfaKind kind, uint64_t number, uint64_t offset) {
    bool is_usable = number < REGISTER_COUNT && fits(offset);
    machine->row->cfa_kind = (uint8_t)(is_usable ? kind : CFA_UNSUPPORTED);
    machine->row->cfa_register = (uint8_t)(is_usable ? number : 0);
    machine->row->cfa_offset = (int32_t)offset;
}

// Of all expressions, compilers emit two for ordinary functions: a register plus an offset, and the
// word stored there.
typedef struct {
    uint64_t number; // REGISTER_COUNT or more if the expression is another
    uint64_t offset;
    bool is_stored;
} Expression;

static Expression read_expression(Machine *machine) {
    Reader body = reader_take(&machine->code, operand(machine));
    Expression expression = {.number = reader_unsigned(&body, 1) - OP_BREG0};
    expression.offset = reader_leb128(&body, true);
    expression.is_stored = body.at < body.end;
    if ((expression.is_stored && reader_unsigned(&body, 1) != OP_DEREF) || body.at != body.end ||
        body.failed) {
        expression.number = REGISTER_COUNT;
    }
    return expression;
}

// The instructions whose first operand is a register.
static void run_register_instruction(Machine *machine, unsigned instruction) {
    uint64_t number = operand(machine);
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_saved(machine, number, SAVED_AT_CFA,
                  data_operand(machine, instruction == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_RESTORE_EXTENDED:
        restore(machine, number);
        break;
    case CFA_UNDEFINED:
        set_saved(machine, number, SAVED_UNDEFINED, 0);
        break;
    case CFA_SAME_VALUE:
        set_saved(machine, number, SAVED_NOT, 0);
        break;
    case CFA_IN_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_saved(machine, number, SAVED_UNSUPPORTED, operand(machine));
        break;
    case CFA_DEF_CFA:
        set_cfa(machine, CFA_REGISTER, number, operand(machine));
        break;
    case CFA_DEF_CFA_SF:
        set_cfa(machine, CFA_REGISTER, number, data_operand(machine, true));
        break;
    case CFA_DEF_CFA_REGISTER:
        set_cfa(machine, CFA_REGISTER, number, (uint64_t)machine->row->cfa_offset);
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION: {
        Expression place = read_expression(machine);
        bool is_known =
            instruction == CFA_EXPRESSION && place.number == REGISTER_FP && !place.is_stored;
        set_saved(machine, number, is_known ? SAVED_AT_FP : SAVED_UNSUPPORTED, place.offset);
        break;
    }
    default:
        machine->code.failed = true;
    }
}

static void run_instruction(Machine *machine) {
    CfiRow *row = machine->row;
    unsigned byte = (unsigned)reader_unsigned(&machine->code, 1);
    unsigned instruction = byte > CFA_OPERAND_MASK ? byte & ~(unsigned)CFA_OPERAND_MASK : byte;
    switch (instruction) {
    case CFA_ADVANCE_LOC:
        advance(machine, byte & CFA_OPERAND_MASK);
        break;
    case CFA_OFFSET:
        set_saved(machine, byte & CFA_OPERAND_MASK, SAVED_AT_CFA, data_operand(machine, false));
        break;
    case CFA_RESTORE:
        restore(machine, byte & CFA_OPERAND_MASK);
        break;
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        break;
    case CFA_SET_LOC:
        machine->location = reader_pointer(&machine->code, machine->program->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(machine,
                reader_unsigned(&machine->code, (size_t)1 << (instruction - CFA_ADVANCE_LOC1)));
        break;
    case CFA_REMEMBER_STATE:
        machine->code.failed |= machine->remembered_count == REMEMBER_LIMIT;
        if (!machine->code.failed) {
            machine->remembered[machine->remembered_count++] = *row;
        }
        break;
    case CFA_RESTORE_STATE:
        machine->code.failed |= machine->remembered_count == 0;
        if (!machine->code.failed) {
            *row = machine->remembered[--machine->remembered_count];
        }
        break;
    case CFA_DEF_CFA_OFFSET:
        set_cfa(machine, row->cfa_kind, row->cfa_register, operand(machine));
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        set_cfa(machine, row->cfa_kind, row->cfa_register, data_operand(machine, true));
        break;
    case CFA_DEF_CFA_EXPRESSION: {
        Expression cfa = read_expression(machine);
        set_cfa(machine, cfa.is_stored ? CFA_STORED : CFA_REGISTER, cfa.number, cfa.offset);
        break;
    }
    case CFA_GNU_ARGS_SIZE:
        operand(machine);
        break;
    default:
        run_register_instruction(machine, instruction);
    }
}

static bool run_until(Machine *machine, Reader code, uintptr_t pc) {
    machine->code = code;
    while (machine->code.at < machine->code.end && !machine->code.failed &&
           machine->location <= pc) {
        run_instruction(machine);
    }
    return !machine->code.failed;
}

bool cfi_program_run(const CfiProgram *program, uintptr_t pc, CfiRow *row) {
    residue_note_depth();
    *row = (CfiRow){0};
    Machine machine = {.program = program, .location = program->function, .row = row};
    if (!run_until(&machine, program->common, pc)) {
        return false;
    }
    machine.initial = *row;
    return run_until(&machine, program->own, pc);
}

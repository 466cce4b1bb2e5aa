#include "trace/hotspot.h"

#include <string.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "trace/exports.h"

#define FREE_SEGMENT 0xFF

typedef enum {
    CODE_HEAPS,
    ARRAY_LENGTH,
    ARRAY_ITEMS,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_LOG2,
    SPACE_LOW,
    SPACE_HIGH,
    HEAP_BLOCK_SIZE,
    BLOB_NAME,
    BLOB_FRAME_WORDS,
    BLOB_METHOD,
    METHOD_CONSTANT_PART,
    METHOD_POOL,
    METHOD_NAME_INDEX,
    POOL_SIZE,
    POOL_CLASS,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_TEXT,
    FACT_COUNT
} Fact;

// A fact is the offset of a field, the address of a static one, or without a field a type's size.
// Some have moved to another type between versions.
static const struct {
    Fact fact;
    char type[24];
    char field[20];
} SOURCES[] = {
    {CODE_HEAPS, "CodeCache", "_heaps"},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {ARRAY_LENGTH, "GenericGrowableArray", "_len"},
    {ARRAY_ITEMS, "GrowableArray<int>", "_data"},
    {HEAP_MEMORY, "CodeHeap", "_memory"},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {HEAP_SEGMENT_LOG2, "CodeHeap", "_log2_segment_size"},
    {SPACE_LOW, "VirtualSpace", "_low"},
    {SPACE_HIGH, "VirtualSpace", "_high"},
    {HEAP_BLOCK_SIZE, "HeapBlock", ""},
    {BLOB_NAME, "CodeBlob", "_name"},
    {BLOB_FRAME_WORDS, "CodeBlob", "_frame_size"},
    {BLOB_METHOD, "nmethod", "_method"},
    {BLOB_METHOD, "CompiledMethod", "_method"},
    {METHOD_CONSTANT_PART, "Method", "_constMethod"},
    {METHOD_POOL, "ConstMethod", "_constants"},
    {METHOD_NAME_INDEX, "ConstMethod", "_name_index"},
    {POOL_SIZE, "ConstantPool", ""},
    {POOL_CLASS, "ConstantPool", "_pool_holder"},
    {CLASS_NAME, "Klass", "_name"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_TEXT, "Symbol", "_body"},
};

// The rows of gHotSpotVMStructs and gHotSpotVMTypes. Each table ends with a row without a type.
typedef struct {
    const char *type;
    const char *field;
    const char *field_type;
    int32_t is_static;
    uint64_t offset;
    uintptr_t address;
} FieldRow;

typedef struct {
    const char *type;
    const char *base;
    int32_t traits[3];
    uint64_t size;
} TypeRow;

typedef enum { FACTS_UNREAD, FACTS_LACKING, FACTS_KNOWN } FactsState;

static uintptr_t machine_symbol; // an address in the virtual machine's module, or 0
static FactsState facts_state;
static uintptr_t facts[FACT_COUNT];

void hotspot_meet(const struct link_map *map) {
    void *symbol = exports_address(map, "gHotSpotVMStructs");
    if (symbol != NULL && (uintptr_t)symbol != machine_symbol) {
        STORE_RELAXED(facts_state, FACTS_UNREAD);
        STORE_RELEASE(machine_symbol, (uintptr_t)symbol);
    }
}

static uintptr_t exported_word(const Module *machine, const char *name) {
    const uintptr_t *word = exports_address(machine->map, name);
    return word != NULL ? *word : 0;
}

// Gives the fact's bit, if the row is one of the sources.
static uint32_t take_fact(const char *type, const char *field, uintptr_t value) {
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        if (strcmp(SOURCES[i].type, type) == 0 && strcmp(SOURCES[i].field, field) == 0) {
            STORE_RELAXED(facts[SOURCES[i].fact], value);
            return 1U << SOURCES[i].fact;
        }
    }
    return 0;
}

// The machine's constructors fill the tables in, so they are read only once generated code runs.
// Threads that race here store the same values.
static FactsState read_facts(const Module *machine) {
    const FieldRow *field = (const FieldRow *)exported_word(machine, "gHotSpotVMStructs");
    const TypeRow *type = (const TypeRow *)exported_word(machine, "gHotSpotVMTypes");
    if (field == NULL || type == NULL ||
        exported_word(machine, "gHotSpotVMStructEntryArrayStride") != sizeof *field ||
        exported_word(machine, "gHotSpotVMTypeEntryArrayStride") != sizeof *type) {
        return FACTS_LACKING;
    }
    uint32_t found = 0;
    for (; field->type != NULL; field++) {
        found |=
            take_fact(field->type, field->field, field->is_static ? field->address : field->offset);
    }
    for (; type->type != NULL; type++) {
        found |= take_fact(type->type, "", type->size);
    }
    return found == (1U << FACT_COUNT) - 1 ? FACTS_KNOWN : FACTS_LACKING;
}

static bool find_machine(Module *machine) {
    uintptr_t symbol = LOAD_ACQUIRE(machine_symbol);
    if (symbol == 0 || !module_containing(symbol, machine)) {
        return false;
    }
    if (LOAD_ACQUIRE(facts_state) == FACTS_UNREAD) {
        STORE_RELEASE(facts_state, read_facts(machine));
    }
    return LOAD_ACQUIRE(facts_state) == FACTS_KNOWN;
}

static uintptr_t word_of(uintptr_t object, Fact field) {
    return LOAD_RELAXED(*(const uintptr_t *)(object + facts[field]));
}

static int32_t number_of(uintptr_t object, Fact field) {
    return LOAD_RELAXED(*(const int32_t *)(object + facts[field]));
}

// A heap of code never shrinks. Its map has a byte for each segment: how far to step back towards
// the first segment of the block.
static uintptr_t blob_in_heap(uintptr_t heap, uintptr_t address) {
    uintptr_t low = word_of(heap + facts[HEAP_MEMORY], SPACE_LOW);
    if (address < low || address >= word_of(heap + facts[HEAP_MEMORY], SPACE_HIGH)) {
        return 0;
    }
    const uint8_t *map = (const uint8_t *)word_of(heap + facts[HEAP_SEGMENT_MAP], SPACE_LOW);
    int32_t shift = number_of(heap, HEAP_SEGMENT_LOG2);
    size_t segment = (address - low) >> shift;
    if ((uintptr_t)(map + segment) >= word_of(heap + facts[HEAP_SEGMENT_MAP], SPACE_HIGH)) {
        return 0;
    }
    for (uint8_t back; (back = LOAD_RELAXED(map[segment])) != 0; segment -= back) {
        if (back == FREE_SEGMENT || back > segment) {
            return 0;
        }
    }
    return low + (segment << shift) + facts[HEAP_BLOCK_SIZE];
}

// A blob is a header and then code.
static uintptr_t blob_at(uintptr_t address) {
    uintptr_t heaps = word_of(0, CODE_HEAPS);
    for (int32_t i = 0; heaps != 0 && i < number_of(heaps, ARRAY_LENGTH); i++) {
        uintptr_t blob = blob_in_heap(((const uintptr_t *)word_of(heaps, ARRAY_ITEMS))[i], address);
        if (blob != 0 && blob + MAX(facts[BLOB_NAME], facts[BLOB_FRAME_WORDS]) < address) {
            return blob;
        }
    }
    return 0;
}

HotSpotCode hotspot_code_at(uintptr_t address) {
    Module machine;
    uintptr_t blob = find_machine(&machine) ? blob_at(address) : 0;
    if (blob == 0) {
        return (HotSpotCode){.kind = HOTSPOT_NONE};
    }
    // If the address is junk, the blob may have been freed, and its name may be junk too.
    uintptr_t name_address = word_of(blob, BLOB_NAME);
    const char *name =
        module_segment_at(&machine, name_address) != NULL ? (const char *)name_address : "";
    if (strcmp(name, "Interpreter") == 0) {
        return (HotSpotCode){.kind = HOTSPOT_INTERPRETER};
    }
    bool has_method = (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0) &&
                      blob + facts[BLOB_METHOD] < address;
    int32_t words = number_of(blob, BLOB_FRAME_WORDS);
    return (HotSpotCode){.kind = HOTSPOT_COMPILED,
                         .method = has_method ? word_of(blob, BLOB_METHOD) : 0,
                         .frame_size = (size_t)MAX(words, 0) * sizeof(uintptr_t)};
}

// Copies at most a page. It probes first, because a method's address that came from a stack may be
// junk.
static bool copy_checked(void *to, uintptr_t from, size_t size) {
    if (!pages_readable(from) || !pages_readable(from + size - 1)) {
        return false;
    }
    memcpy(to, (const void *)from, size);
    return true;
}

// 0 if it cannot be read, so that the next step fails too.
static uintptr_t follow(uintptr_t object, uintptr_t offset) {
    uintptr_t word = 0;
    return object != 0 && copy_checked(&word, object + offset, sizeof word) ? word : 0;
}

// Gives the length that was written, with no NUL, or 0.
static size_t copy_symbol(uintptr_t symbol, char *buffer, size_t room) {
    uint16_t length;
    if (symbol == 0 || !copy_checked(&length, symbol + facts[SYMBOL_LENGTH], sizeof length)) {
        return 0;
    }
    size_t size = MIN(length, room);
    return size != 0 && copy_checked(buffer, symbol + facts[SYMBOL_TEXT], size) ? size : 0;
}

bool hotspot_method_name(uintptr_t method, char *buffer, size_t capacity) {
    uintptr_t constant_part = follow(method, facts[METHOD_CONSTANT_PART]);
    uintptr_t pool = follow(constant_part, facts[METHOD_POOL]);
    uint16_t index;
    if (pool == 0 ||
        !copy_checked(&index, constant_part + facts[METHOD_NAME_INDEX], sizeof index)) {
        return false;
    }
    size_t half = MIN(capacity, SMALLEST_PAGE_SIZE) / 2 - 1;
    uintptr_t class = follow(pool, facts[POOL_CLASS]);
    size_t class_length = copy_symbol(follow(class, facts[CLASS_NAME]), buffer, half);
    // The name of a hidden class, such as a lambda's, ends in an address that differs in each run.
    const char *address = memmem(buffer, class_length, "+0x", strlen("+0x"));
    class_length = address != NULL ? (size_t)(address - buffer) : class_length;
    for (char *slash; (slash = memchr(buffer, '/', class_length)) != NULL;) {
        *slash = '.';
    }
    buffer[class_length] = '.';
    char *own_name = buffer + class_length + 1;
    size_t length =
        copy_symbol(follow(pool, facts[POOL_SIZE] + index * sizeof pool), own_name, half);
    own_name[length] = '\0';
    return class_length != 0 && length != 0;
}

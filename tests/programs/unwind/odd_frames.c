// Loses blocks beneath frames that are hard to unwind through.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>

#include "host/steps.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
void __register_frame(void *frames);
void __deregister_frame(void *frames);
// NOLINTEND(bugprone-reserved-identifier)

typedef void Through(void (*inner)(void));

STEP void leak(void) {
    lose(40);
    __asm__ volatile("");
}

// Twice from each of two callers, so that remembered stacks are used and told apart.
STEP void first_caller(Through *through) {
    for (volatile int i = 0; i < 2; i++)
        through(leak);
}

STEP void second_caller(Through *through) {
    for (volatile int i = 0; i < 3; i++)
        through(leak);
}

STEP void call_from_both(Through *through) {
    first_caller(through);
    second_caller(through);
    __asm__ volatile("");
}

// Its frame is found by a register other than the frame pointer, as the loader's trampolines are.
Through through_base_register;
#if defined(__x86_64__)
__asm__(".pushsection .text\n.type through_base_register, @function\n"
        "through_base_register: .cfi_startproc\n"
        "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx, -16\n"
        "mov %rsp, %rbx\n .cfi_def_cfa_register %rbx\n"
        "sub $64, %rsp\n and $-64, %rsp\n call *%rdi\n"
        "mov %rbx, %rsp\n pop %rbx\n ret\n .cfi_endproc\n"
        ".size through_base_register, . - through_base_register\n.popsection");
#define RETURN_COLUMN 16
#define FIRST_ROW 0x0C, 7, 8, 0x90, 1 // the CFA is rsp + 8, and the return address is below it
// sub $SIZE - 8, %rsp; call *%rdi; add $SIZE - 8, %rsp; ret
#define CODE(size) {0x48, 0x83, 0xEC, (size) - 8, 0xFF, 0xD7, 0x48, 0x83, 0xC4, (size) - 8, 0xC3}
#define SECOND_ROW(size) 0x44, 0x0E, size
#else
__asm__(".pushsection .text\n.type through_base_register, %function\n"
        "through_base_register: .cfi_startproc\n"
        "stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n"
        ".cfi_offset 19, -16\n .cfi_offset 30, -8\n"
        "mov x19, sp\n .cfi_def_cfa_register 19\n"
        "sub sp, sp, 64\n blr x0\n"
        "mov sp, x19\n ldp x19, x30, [sp], 16\n ret\n .cfi_endproc\n"
        ".size through_base_register, . - through_base_register\n.popsection");
#define RETURN_COLUMN 30
#define FIRST_ROW 0x0C, 31, 0, 0, 0 // the CFA is sp
// str x30, [sp, -SIZE]!; blr x0; ldr x30, [sp], SIZE; ret
#define CODE(size)                                                                                 \
    {0xFE, 0x0F, 0x20 - size / 16, 0xF8, 0,    0,    0x3F, 0xD6,                                   \
     0xFE, 0x07, 0x40 + size / 16, 0xF8, 0xC0, 0x03, 0x5F, 0xD6}
#define SECOND_ROW(size) 0x44, 0x0E, size, 0x9E, size / 8
#endif

static void base_register(void) {
    call_from_both(through_base_register);
}

typedef struct __attribute__((packed, aligned(8))) {
    uint32_t common_length, common_id;
    uint8_t common[16];
    uint32_t length, distance;
    void *code;
    uint64_t code_size;
    uint8_t rows[8];
    uint32_t end;
} Frames;

static Frames frames;

static int frames_seen_by_libgcc;

static void ask_libgcc(void) {
    void *addresses[50];
    frames_seen_by_libgcc = backtrace(addresses, 50);
}

// Puts a function with a frame of that size at `code`, and registers it.
STEP Through *compile(uint8_t *code, uint8_t size) {
    const uint8_t instructions[] = CODE(size);
    memcpy(code, instructions, sizeof instructions);
    __builtin___clear_cache((char *)code, (char *)code + sizeof instructions);
    frames = (Frames){.common_length = 20,
                      .common = {1, 'z', 'R', 0, 1, 0x78, RETURN_COLUMN, 1, 0, FIRST_ROW},
                      .length = 28,
                      .distance = 28,
                      .code = code,
                      .code_size = sizeof instructions,
                      .rows = {0, SECOND_ROW(size)}};
    __register_frame(&frames);
    return (Through *)code;
}

// The second function has the first one's address, and a larger frame.
static void compiled_at_run_time(void) {
    uint8_t *code =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(code != MAP_FAILED);
    first_caller(compile(code, 16));
    __deregister_frame(&frames);
    Through *through = compile(code, 48);
    second_caller(through);
    through(ask_libgcc);
    assert(frames_seen_by_libgcc > 3);
    __deregister_frame(&frames);
}

static void in_a_plugin(void) {
    call_from_both((Through *)dlsym(dlopen(arguments[0], RTLD_NOW), "through_plugin"));
}

MAIN(CASE(base_register), CASE(compiled_at_run_time), CASE(in_a_plugin))

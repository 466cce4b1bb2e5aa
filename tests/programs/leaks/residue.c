// Calls every entry point on a blank stack and with blank registers, and prints a line for each
// place in which a call left the address of a block: one that was handed out before or after it.
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "cases.h"

#define STACK_WORDS 1024
#define REGISTER_WORDS 80
#define ROUNDS 40

typedef struct {
    uintptr_t stack[STACK_WORDS];
    uintptr_t registers[REGISTER_WORDS]; // all that a callee may change, but for its result
} Scene;

// Calls the function with its stack pointer at `registers`, and afterwards stores them there.
uintptr_t call_on_blank(uintptr_t first, uintptr_t second, uintptr_t third, void *function,
                        uintptr_t *registers);
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        "call_on_blank: .cfi_startproc\n"
        ".cfi_undefined %rip\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n xor %\\r, %\\r\n .endr\n"
        "mov %rsp, %rbp\n mov %r8, %rsp\n mov %rcx, %rax\n"
        ".irp r,rcx,r8,r9,r10,r11\n xor %\\r, %\\r\n .endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\n, %xmm\\n\n .endr\n"
        "call *%rax\n"
        ".set at, 0\n"
        ".irp r,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n mov %\\r, at(%rsp)\n .set at, at + 8\n .endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "movups %xmm\\n, 64 + 16 * \\n(%rsp)\n .endr\n"
        "mov %rbp, %rsp\n"
        ".irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
        "ret\n .cfi_endproc\n .popsection");
#else
__asm__(".pushsection .text\n"
        "call_on_blank: .cfi_startproc\n"
        ".cfi_undefined 30\n"
        ".irp n,19,20,21,22,23,24,25,26,27,28,29,30\n str x\\n, [sp, -16]!\n mov x\\n, 0\n .endr\n"
        "mov x29, sp\n mov sp, x4\n mov x30, x3\n"
        ".irp n,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\n, 0\n .endr\n"
        ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "movi v\\n\\().2d, 0\n .endr\n"
        "blr x30\n"
        ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n str x\\n, [sp, 8 * \\n]\n .endr\n"
        ".set at, 160\n"
        ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "str q\\n, [sp, at]\n .set at, at + 16\n .endr\n"
        "mov sp, x29\n"
        ".irp n,30,29,28,27,26,25,24,23,22,21,20,19\n ldr x\\n, [sp], 16\n .endr\n"
        "ret\n .cfi_endproc\n .popsection");
#endif

// What the calls left, and where. A block's own word has no `call`.
typedef struct {
    uintptr_t word;
    const char *call;
    int place; // in words from the stack pointer: the stack below it, registers above
    bool is_block;
} Find;

static Find finds[1 << 17];

static Find *find_of(uintptr_t word) {
    size_t at = word * 0x9E3779B97F4A7C15 >> 47;
    while (finds[at].word != 0 && finds[at].word != word)
        at = (at + 1) % (sizeof finds / sizeof *finds);
    finds[at].word = word;
    return &finds[at];
}

static uintptr_t call(const char *name, uintptr_t first, uintptr_t second, uintptr_t third) {
    alignas(16) static Scene scene;
    void *function = dlsym(RTLD_DEFAULT, name);
    if (function == NULL)
        exit(2);
    memset(&scene, 0, sizeof scene);
    uintptr_t result = call_on_blank(first, second, third, function, scene.registers);
    for (int place = -STACK_WORDS; place < REGISTER_WORDS; place++) {
        uintptr_t word = place < 0 ? scene.stack[STACK_WORDS + place] : scene.registers[place];
        if (word != 0 && (find_of(word)->call == NULL || place < find_of(word)->place)) {
            find_of(word)->call = name;
            find_of(word)->place = place;
        }
    }
    return result;
}

static uintptr_t block_from(const char *name, uintptr_t first, uintptr_t second) {
    uintptr_t block = call(name, first, second, 0);
    find_of(block)->is_block = true;
    return block;
}

static void use_the_c_calls(size_t size) {
    call("free", block_from("malloc", size, 0), 0, 0);
    call("free_sized", block_from("calloc", 1, size), size, 0);
    call("free", block_from("memalign", 64, size), 0, 0);
    call("free_aligned_sized", block_from("aligned_alloc", 64, size), 64, size);
    call("free", block_from("valloc", size, 0), 0, 0);
    call("free", block_from("pvalloc", size, 0), 0, 0);
    call("free", block_from("puddle_reserve", size, 2 * size), 0, 0);

    static uintptr_t aligned;
    call("posix_memalign", (uintptr_t)&aligned, 64, size);
    find_of(aligned)->is_block = true;
    call("malloc_usable_size", aligned, 0, 0);
    call("free", aligned, 0, 0);

    uintptr_t block = block_from("realloc", 0, size);
    const size_t sizes[] = {size + 1, 3 * size, 3 * size + 1, size / 2};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        memcpy((void *)block, &block, sizeof block); // which a move then copies
        block = block_from("realloc", block, sizes[i]);
    }
    call("realloc", block, 0, 0);
}

static void use_the_operators(size_t size) {
    call("_ZdlPv", block_from("_Znwm", size, 0), 0, 0);
    call("_ZdlPvm", block_from("_ZnwmRKSt9nothrow_t", size, 0), size, 0);
    call("_ZdaPv", block_from("_Znam", size, 0), 0, 0);
    call("_ZdlPvSt11align_val_t", block_from("_ZnwmSt11align_val_t", size, 64), 64, 0);
    call("_ZdaPvmSt11align_val_t", block_from("_ZnamSt11align_val_t", size, 64), size, 64);
}

static void use_a_pool(size_t size) {
    uintptr_t pool = call("puddle_pool_create", (uintptr_t)"items", size, 0);
    for (int i = 0; i < ROUNDS; i++)
        call("free", block_from("puddle_pool_alloc", pool, 0), 0, 0);
    call("puddle_pool_destroy", pool, 0, 0);
}

// Enough blocks to pass through the quarantine, and to fill and empty puddles.
static uintptr_t many[3000];

static void *allocate_many(void *unused) {
    for (size_t i = 0; i < sizeof many / sizeof *many; i++)
        many[i] = block_from("malloc", 200, 0);
    return unused;
}

static void *free_many(void *unused) {
    for (size_t i = 0; i < sizeof many / sizeof *many; i++)
        call("free", many[i], 0, 0);
    return unused;
}

static void on_a_new_thread(void *(*work)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

int main(void) {
    static const size_t sizes[] = {24, 300, 5000, 40000, 5 << 20};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        for (int round = 0; round < ROUNDS; round++) {
            use_the_c_calls(sizes[i]);
            use_the_operators(sizes[i]);
        }
    use_a_pool(48);
    free_many(allocate_many(NULL));
    on_a_new_thread(allocate_many);
    free_many(NULL);
    allocate_many(NULL);
    call("puddle_check_walls", 0, 0, 0);
    call("puddle_check_leaks", 0, 0, 0);
    on_a_new_thread(free_many);

    size_t blocks = 0;
    for (const Find *find = finds; find < finds + sizeof finds / sizeof *finds; find++) {
        blocks += find->is_block;
        if (find->is_block && find->call != NULL)
            printf("%s: %s %d\n", find->call, find->place < 0 ? "stack depth" : "register",
                   find->place < 0 ? -find->place * (int)sizeof(uintptr_t) : find->place);
    }
    return blocks < sizeof many / sizeof *many;
}
